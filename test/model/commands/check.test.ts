import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { bump, bumpProfile } from "../../../model/commands/bump";
import { checkStackFile } from "../../../model/commands/check";
import { pin } from "../../../model/commands/pin";
import { parseStack } from "../../../model/config/parse";
import { clusterKeysOf, configValueOf, StackFile } from "../../../model/config/stack-file";
import { revisionsOf } from "../../../model/spec/revision";
import { decode } from "../../../model/util/decode";
import { errorsIn } from "../../../model/util/finding";
import { NOW } from "../../support/model";

const PLAIN = `config:
  azure-native:location: westeurope
  baton:kubernetesVersion: "1.34.3"
  baton:nodePools:
    apps:
      vmSize: Standard_D4ds_v5
      count: 2
      availabilityZones: ["1", "2"]
`;

const findings = (text, { from, project } = {}) =>
  checkStackFile({
    file: new StackFile(text),
    from: from && new StackFile(from),
    project: project && new StackFile(project),
    stackName: "Prod_EU",
    now: NOW,
  });
const errors = (...args) => errorsIn(findings(...args)).map(({ rule, line }) => `${rule}@${line}`);
const withVersion = (version) => PLAIN.replace('"1.34.3"', version);

describe("a stack file means the same", () => {
  const meaning = (bytes) => {
    const { spec } = parseStack({ ...clusterKeysOf(new StackFile(decode(Buffer.from(bytes)))), clusterName: "prod" });
    return [spec.location, spec.nodePools.apps.count, revisionsOf(spec)];
  };
  const forms = {
    "with CRLF": PLAIN.replaceAll("\n", "\r\n"),
    "with CR alone": PLAIN.replaceAll("\n", "\r"),
    "with a byte order mark": `\uFEFF${PLAIN}`,
    "in UTF-16": Buffer.from(`\uFEFF${PLAIN}`, "utf16le"),
    "with comments": `# ours\n---\n${PLAIN.replaceAll("\n", " # why\n")}`,
    "with anchors": `shared: &size { vmSize: Standard_D4ds_v5 }\n${PLAIN.replace("vmSize: Standard_D4ds_v5", "<<: *size")}`,
    "in flow style": PLAIN.replace(
      /\n {4}apps:[^]*/,
      " { apps: { count: 2, availabilityZones: [2, 1], vmSize: Standard_D4ds_v5 } }",
    ),
    "with a v": withVersion("v1.34.3"),
    "with a count as text": PLAIN.replace("count: 2", 'count: "2"'),
    "with the region's display name": PLAIN.replace("westeurope", "West Europe"),
    "with a size in lower case": PLAIN.replace("Standard_D4ds_v5", "standard_d4ds_v5"),
    "without the project's prefix": PLAIN.replaceAll("baton:", ""),
  };
  for (const [form, bytes] of Object.entries(forms)) test(form, () => assert.deepEqual(meaning(bytes), meaning(PLAIN)));
});

describe("check names the line and the cause of", () => {
  for (const [mistake, text, line, cause] of [
    ["1.30 without quotes", withVersion("1.30"), 3, /read it as a number \(so 1\.30 becomes 1\.3\)/],
    ["a two-part version", withVersion('"1.34"'), 3, /three parts/],
    ["a prerelease", withVersion("1.35.0-rc.1"), 3, /only final releases/],
    ["a tab", PLAIN.replace("      count", "\tcount"), 7, /indented with a tab/],
    ["a duplicate key", `${PLAIN}      count: 3\n`, 9, /duplicate key, count,/],
    ["a misspelt key", `${PLAIN}      nodeLables: {}\n`, 9, /Did you mean nodeLabels\?/],
    ["a misspelt prefix", `${PLAIN}  Baton:tags: {}\n`, 9, /Did you mean baton:tags\?/],
    ["a Markdown fence", `\`\`\`yaml\n${PLAIN}\`\`\`\n`, 1, /Markdown fence/],
    ["a no-break space", PLAIN.replace("count: ", "count:\u00a0"), 7, /no-break space/],
    ["a missing key", PLAIN.replace("      count: 2\n", ""), 5, /apps\.count is not set/],
    ["a wrong item in a list", PLAIN.replace('["1", "2"]', "\n        - 1\n        - 7"), 10, /zones are numbered/],
    [
      "a label with a shell's syntax",
      `${PLAIN}      nodeLabels:\n        example.com/a: "$(reboot)"\n`,
      10,
      /a label's value/,
    ],
    [
      "the location under the wrong prefix",
      `${PLAIN}  baton:location: westus\n`,
      9,
      /Did you mean azure-native:location/,
    ],
    ["a tag whose digits YAML changes", `${PLAIN}  baton:tags:\n    costCenter: 0470\n`, 10, /written 0470/],
    [
      "a containerd that is too old",
      `${PLAIN}  baton:componentVersions:\n    containerd: 1.7.2\n`,
      10,
      /Set "2\.1\.7"/,
    ],
  ]) {
    test(mistake, () =>
      assert.deepEqual(
        findings(text)
          .filter(({ message }) => cause.test(message))
          .map((found) => found.line),
        [line],
      ),
    );
  }

  test("a file that is empty, a list, or has an alias without its anchor", () => {
    assert.deepEqual(
      ["", "- a", "config: *nothing"].map((text) => findings(text).map(({ rule }) => rule)),
      [["syntax"], ["syntax"], ["syntax"]],
    );
  });
});

describe("check", () => {
  test("passes a good file, whatever its stack is called", () => assert.deepEqual(errors(PLAIN), []));

  test("takes keys from the project, unless the stack has them", () => {
    const project =
      'config:\n  baton:kubernetesVersion: "1.50.0"\n  baton:nodePools:\n    value: { apps: { vmSize: Standard_B2s, count: 1 } }\n';
    assert.deepEqual(errors(PLAIN.replace(/ {2}baton:nodePools[^]*/, ""), { project }), []);
  });

  test("judges a change as if the cluster ran the old file", () => {
    assert.deepEqual(errors(withVersion("1.35.9"), { from: PLAIN }), []);
    assert.deepEqual(errors(withVersion("1.36.6"), { from: PLAIN }), ["version-skew@3"]);
    assert.deepEqual(errors(withVersion("1.33.4"), { from: PLAIN }), ["version-skew@3"]);
    assert.deepEqual(errors(PLAIN.replace("westeurope", "westus"), { from: PLAIN }), ["fixed-key@2"]);
    assert.deepEqual(errors(PLAIN, { from: withVersion("1.3") }), ["old-file@undefined"]);
  });
});

describe("bump", () => {
  test("changes only the version's own characters", () => {
    const text = `# 1.34.3 since May\r\n${withVersion("&k8s 'v1.34.3' # pinned").replaceAll("\n", "\r\n")}`;
    assert.equal(bump(new StackFile(text), "patch").text, text.replace("v1.34.3", "v1.34.12"));
    assert.equal(bump(new StackFile(text), "minor").text, text.replace("v1.34.3", "v1.35.9"));
  });

  test("moves the pinned components that the step needs, and no others", () => {
    const text = `${withVersion("1.33.4")}  baton:componentVersions: { etcd: 3.5.33, containerd: 2.2.1 }\n`;
    const bumped = bump(new StackFile(text), "minor").text;
    assert.equal(bumped, text.replace("1.33.4", "1.34.12").replace("3.5.33", "3.6.17"));
    assert.deepEqual(errors(bumped, { from: text }), []);
  });

  test("adds the newest profile as the file's first key, however the file is laid out", () => {
    const line = 'baton:nodeProfile: "2027-01"';
    const header = "# ours\r\n".repeat(100);
    const layouts = [
      [`${header}config:\r\n  a: b`, `${header}config:\r\n  ${line}\r\n  a: b`],
      ["config:\n  a: b\n", `config:\n  ${line}\n  a: b\n`],
      ["config: # ours\r\n    # on a\r\n    a: b", `config: # ours\r\n    ${line}\r\n    # on a\r\n    a: b`],
      ["config: { a: b }\n", `config: { ${line}, a: b }\n`],
      ["config:\n  nodeProfile: '2020-01' # old\n", "config:\n  nodeProfile: '2027-01' # old\n"],
    ];
    for (const [before, after] of layouts) assert.equal(bumpProfile(new StackFile(before)).text, after);
    for (const empty of ["baton:nodeProfile:", "baton:nodeProfile: # later", 'baton:nodeProfile: ""']) {
      const { text } = bumpProfile(new StackFile(`config:\n  ${empty}\n  a: b\n`));
      assert.deepEqual(new StackFile(text).config, { "baton:nodeProfile": "2027-01", "baton:a": "b" }, text);
    }
    assert.deepEqual(bumpProfile(new StackFile(`config:\n  ${line}\n`)).changes, []);
  });

  test("edits an anchor once, for all its aliases", () => {
    const text = "config:\n  baton:nodeImage: &i a:b:c:1.0.0\n  baton:controlPlane: { nodeImage: *i }\n";
    const values = ["baton:nodeImage", "baton:controlPlane.nodeImage"].map((path) => [path, "a:b:c:10.0.0"]);
    assert.equal(pin(new StackFile(text), values).text, text.replace("1.0.0", "10.0.0"));
  });

  test("edits a block scalar's value, and not a comment", () => {
    for (const typed of [">- # was 1.34.3\n    V", "|\n    V", "!!str V # 1.34.3", "\n    # 1.34.3\n    V"]) {
      const [before, after] = ["1.34.3", "1.35.9"].map((version) => withVersion(typed.replace("V", version)));
      assert.equal(bump(new StackFile(before), "minor").text, after);
    }
    assert.equal(bump(new StackFile(withVersion('"1.34.\\x33"')), "minor").text, withVersion('"1.35.9"'));
  });

  test("finds the version behind a merge, and names each key that follows its anchor", () => {
    const text = `ours: &ours { baton:kubernetesVersion: &v 1.34.3 }\n${PLAIN.replace(/baton:kub.*/, "<<: *ours")}      kubernetesVersion: *v\n`;
    const bumped = bump(new StackFile(text), "minor");
    assert.equal(bumped.text, text.replace("1.34.3", "1.35.9"));
    assert.deepEqual(
      bumped.changes.map(({ path }) => path),
      ["baton:kubernetesVersion", "baton:nodePools.apps.kubernetesVersion"],
    );
  });

  test("refuses an edit that would change another value", () =>
    assert.match(
      bumpProfile(new StackFile("ours: &ours\n  a: b\nconfig: *ours\n")).refusal,
      /Set baton:nodeProfile to "2027-01" yourself/,
    ));

  test("starts from inherited values, and sets them for this stack alone", () => {
    const project = (lines) => new StackFile(`config:\n  kubernetesVersion: 1.33.4\n  ${lines}\n`);
    const line = 'baton:kubernetesVersion: "1.34.12"';
    for (const [before, after] of [
      ["", `config:\n  ${line}\n`],
      ["encryptionsalt: a", `encryptionsalt: a\nconfig:\n  ${line}\n`],
      ["config: # none\r\n", `config: # none\r\n  ${line}\r\n`],
      ["config:\n  kubernetesVersion: 1.33.4\n", "config:\n  kubernetesVersion: 1.34.12\n"],
    ])
      assert.equal(bump(new StackFile(before), "minor", project("")).text, after);
    const empty = new StackFile("config: {}");
    assert.deepEqual(bumpProfile(empty, project("nodeProfile: 2027-01")).changes, []);
    assert.match(
      bump(empty, "minor", project("componentVersions: { value: { etcd: 3.5.33 } }")).refusal,
      /inherits baton:componentVersions.etcd from Pulumi.yaml. Set it to 3.6.17 there/,
    );
  });

  test("never goes down, and stops at the newest known minor", () => {
    assert.deepEqual(bump(new StackFile(withVersion("1.34.99")), "patch").changes, []);
    assert.match(bump(new StackFile(withVersion("1.37.0")), "minor").refusal, /does not know Kubernetes 1\.38/);
  });
});

test("takes a date without quotes as it was typed, though Pulumi hands it over as a time", () => {
  const given = '{"review":"2027-01-31 00:00:00 +0000 UTC","at":"2027-01-31 08:00:00 +0000 UTC"}';
  assert.deepEqual(configValueOf(given), { review: "2027-01-31", at: "2027-01-31 08:00:00 +0000 UTC" });
  assert.deepEqual(["", "[1]", "[x", "prod"].map(configValueOf), [undefined, [1], "[x", "prod"]);
});
