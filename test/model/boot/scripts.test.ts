import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { promisify } from "node:util";
import fc from "fast-check";
import { DOWNLOAD_FUNCTIONS } from "../../../model/boot/downloads";
import { defragmentScript } from "../../../model/boot/etcd-space";
import { registerAgainScript, renewScript, stopApiServerScript } from "../../../model/boot/maintenance";
import { kubeadmInitScript, installScript, joiningScript, restoringScript } from "../../../model/boot/master";
import { unpackingScript } from "../../../model/boot/restore";
import {
  BOOT_LOG,
  bootScript,
  failedStepIn,
  quoted,
  RUNS_FOLDER,
  script,
  step,
  writeFile,
  writeSecretFile,
} from "../../../model/boot/script";
import { workerScript } from "../../../model/boot/worker";
import { aMasterBoot, aSpec, aWorkerBoot, check, withPool } from "../../support/model";

const folder = mkdtempSync(join(tmpdir(), "baton-boot-"));
after(() => rmSync(folder, { recursive: true }));

const newMachine = () => mkdtempSync(join(folder, "machine-"));

/** Runs the parts in the real frame. */
function run(parts, variables = {}) {
  return runOn(newMachine(), script(...parts), variables);
}

/** What the frame keeps on a machine goes into the folder `machine`. */
function runOn(machine, text, variables = {}) {
  const moved = text.replaceAll(BOOT_LOG, quoted(join(machine, "boot.log"))).replaceAll(RUNS_FOLDER, quoted(machine));
  writeFileSync(join(folder, "script.sh"), moved);
  const env = { PATH: process.env.PATH, TMPDIR: folder, ...variables };
  return spawnSync("bash", ["script.sh"], { cwd: folder, env, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });
}

describe("the frame", () => {
  test("any text comes through `quoted` and `writeFile` unchanged", () => {
    const special = fc.constantFrom(..."'\"\\$`\n\r\t !*#;&|(){}%", "$HOME", "$(echo x)", "'\\''", "-n");
    const character = fc.string({ unit: "binary", maxLength: 1 }).filter((text) => text !== "\0");
    check(
      fc.property(fc.string({ unit: fc.oneof(special, character), size: "medium" }), (text) => {
        const path = join(folder, "it's new", "a $file");
        assert.equal(run([writeFile(path, text), `printf %s ${quoted(text)}`]).stdout, text);
        assert.equal(readFileSync(path, "utf8"), text);
      }),
      20,
    );
  });

  test("a failure, even early in a pipe, stops the script and names its step last", () => {
    const { status, stdout } = run([step("one", "true"), step("two", "false | cat"), step("three")]);
    assert.equal(status, 1);
    assert.match(stdout, /FAILED STEP: two\n$/);
    assert.doesNotMatch(stdout, /three/);
  });

  test("a secret is stored for its owner alone, and is not printed", () => {
    const path = join(folder, "ca.key");
    const { status, stdout, stderr } = run([writeSecretFile(path, "SECRET_0")], { SECRET_0: btoa("PRIVATE") });
    assert.deepEqual([status, stdout, stderr], [0, "", ""]);
    assert.equal(readFileSync(path, "utf8"), "PRIVATE");
    assert.equal(statSync(path).mode & 0o777, 0o600);
  });

  test("a secret that did not arrive fails its step", () => {
    const { status, stdout } = run([step("keys", writeSecretFile(join(folder, "missing.key"), "SECRET_0"))]);
    assert.notEqual(status, 0);
    assert.equal(failedStepIn(stdout), "keys");
  });
});

describe("a script that Azure runs again", () => {
  const boot = aMasterBoot();
  const scripts = {
    install: installScript(boot).text,
    initializing: kubeadmInitScript(boot).text,
    joining: joiningScript(boot, "10.20.0.5", "abcdef.0123456789abcdef").text,
    unpacking: unpackingScript(boot, "https://storage.example.com/snapshot", ["line"]).text,
    restoring: restoringScript(boot, []).text,
    worker: workerScript(aWorkerBoot()),
    stop: stopApiServerScript().text,
    register: registerAgainScript("master-0-bbbbb").text,
    renew: renewScript().text,
    defragment: defragmentScript("shrink").text,
  };
  const COUNT = 'echo run >>"$MACHINE/count"';
  const withSteps = (text, steps) => {
    const [head, tail] = [text.indexOf("\nmain() {\n"), text.lastIndexOf("\n}\n")];
    assert.ok(head > 0 && tail > head);
    return `${text.slice(0, head)}\nmain() {\n${steps}${text.slice(tail)}`;
  };
  function runAll(...texts) {
    const machine = newMachine();
    const results = texts.map((text) => runOn(machine, text, { MACHINE: machine }));
    const runs = readFileSync(join(machine, "count"), "utf8").trim().split("\n").length;
    return { runs, statuses: results.map(({ status }) => status), output: results.at(-1).stdout };
  }

  for (const [name, text] of Object.entries(scripts)) {
    test(`does nothing, and succeeds: ${name}`, () => {
      const { runs, statuses } = runAll(withSteps(text, COUNT), withSteps(text, COUNT));
      assert.deepEqual([runs, statuses], [1, [0, 0]]);
    });
  }

  test("fails as it did the first time", () => {
    const text = script(step("count", COUNT, "false"));
    const { runs, statuses, output } = runAll(text, text);
    assert.deepEqual([runs, statuses, failedStepIn(output)], [1, [1, 1], "count"]);
  });

  test("does not join a second time, through another peer", () => {
    assert.equal(runAll(withSteps(scripts.joining, COUNT), withSteps(scripts.joining, `${COUNT} # peer`)).runs, 1);
  });

  test("does not keep a later stage, or a new request, from running", () => {
    const [install, unpacking, restoring, renew] = ["install", "unpacking", "restoring", "renew"].map((name) =>
      withSteps(scripts[name], COUNT),
    );
    assert.equal(runAll(install, unpacking, restoring, `${renew}# 1\n`, `${renew}# 2\n`).runs, 5);
  });

  test("waits for a first run that is still going, and not for what that left in the background", async () => {
    const machine = newMachine();
    const steps = ["echo run >>count", "tail --pid=$TEST -f /dev/null >/dev/null 2>&1 &", "sleep 0.3"];
    const text = bootScript("join", ...steps).replaceAll(BOOT_LOG, "boot.log");
    writeFileSync(join(machine, "script.sh"), text.replaceAll(RUNS_FOLDER, "runs"));
    const options = { cwd: machine, env: { ...process.env, TEST: process.pid }, timeout: 60_000 };
    await Promise.all([1, 2].map(() => promisify(execFile)("bash", ["script.sh"], options)));
    assert.equal(readFileSync(join(machine, "count"), "utf8"), "run\n");
  });
});

describe("a download", () => {
  const ADDRESS = "https://downloads.invalid/tool";
  const SUM = createHash("sha256").update("program").digest("hex");
  const OTHER_SUM = "0".repeat(64);
  const FAKE_CURL = `#!/bin/bash
while [ "$1" != --output ]; do shift; done
cp "$SERVED/$(basename "$3")" "$2" 2>/dev/null || exit 22
`;

  function download(files) {
    const served = mkdtempSync(join(folder, "served-"));
    for (const [name, content] of Object.entries(files)) writeFileSync(join(served, name), content);
    writeFileSync(join(served, "curl"), FAKE_CURL, { mode: 0o755 });
    const useFake = 'PATH="$SERVED:$PATH"\n[ "$(command -v curl)" = "$SERVED/curl" ]';
    const steps = [
      step("download tool", `download ${ADDRESS} ${ADDRESS}.sha256`),
      step("use", 'cat "$downloads/tool"'),
    ];
    return run([useFake, DOWNLOAD_FUNCTIONS, ...steps], { SERVED: served });
  }

  const checksumFiles = [
    ["a bare checksum", SUM],
    ["a list of checksums", `${OTHER_SUM}  tool.old\n${SUM}  tool\n`],
    ["a list in binary mode", `${SUM} *tool\n`],
    [
      "a list signed with PGP, as runc publishes",
      `-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n${SUM}  tool\n-----BEGIN PGP SIGNATURE-----\n\n${"iQJE".repeat(16)}\n=AbCd\n-----END PGP SIGNATURE-----\n`,
    ],
  ];
  for (const [form, checksums] of checksumFiles) {
    test(`passes when it matches ${form}`, () => {
      const { status, stdout } = download({ tool: "program", "tool.sha256": checksums });
      assert.equal(status, 0, stdout);
      assert.match(stdout, /program$/);
    });
  }

  const mismatch = `The checksum in ${ADDRESS}.sha256 does not match ${ADDRESS}`;
  const failures = [
    ["a missing file", { "tool.sha256": SUM }, `Could not download ${ADDRESS}`],
    ["a missing checksum file", { tool: "program" }, `Could not download ${ADDRESS}.sha256`],
    ["a wrong checksum", { tool: "program", "tool.sha256": OTHER_SUM }, mismatch],
    ["an empty checksum file", { tool: "program", "tool.sha256": "" }, mismatch],
    ["a checksum that is another file's", { tool: "program", "tool.sha256": `${SUM}  other\n` }, mismatch],
  ];
  for (const [situation, files, message] of failures) {
    test(`stops at ${situation}, and names the address and the step`, () => {
      const { status, stdout } = download(files);
      assert.equal(status, 1);
      assert.deepEqual(stdout.trimEnd().split("\n").slice(-2), [message, "FAILED STEP: download tool"]);
    });
  }
});

describe("machines' scripts", () => {
  const TOKEN = "abcdef.PRIVATE0123456789";
  const boot = aMasterBoot();
  const scripts = {
    install: installScript(boot),
    initializing: kubeadmInitScript(boot),
    joining: joiningScript(boot, "10.20.0.5", TOKEN),
  };
  const decoded = (base64) => Buffer.from(base64, "base64").toString();
  const plainAndDecoded = (text) => [text, ...text.match(/[A-Za-z0-9+/]{12,}/g).map(decoded)].join("\n");

  for (const [name, { text }] of Object.entries(scripts)) {
    test(`the ${name} script's text holds no secret, plain or in base64`, () => {
      assert.doesNotMatch(plainAndDecoded(text), /PRIVATE/);
    });
  }

  test("a joining control plane node gets the CA's key and its token as protected parameters, and uses every one", () => {
    const { text, secrets } = scripts.joining;
    const contents = Object.values(secrets).map(decoded);
    assert.ok(contents.includes(boot.keys.clusterCas[0].key));
    assert.ok(contents.some((content) => content.includes(TOKEN)));
    assert.deepEqual(
      Object.keys(secrets).filter((variable) => !text.includes(`\${${variable}:?}`)),
      [],
    );
  });

  test("only the first node's script runs kubeadm init", () => {
    assert.deepEqual(
      Object.keys(scripts).filter((name) => /^kubeadm init/m.test(scripts[name].text)),
      ["initializing"],
    );
  });

  test("a worker gets no private key and no token seed", () => {
    assert.doesNotMatch(plainAndDecoded(workerScript(aWorkerBoot())), /PRIVATE/);
  });

  test("a worker of a pool that is held back downloads its own version", () => {
    const text = workerScript(aWorkerBoot(aSpec(withPool({ kubernetesVersion: "1.33.5" }))));
    assert.match(text, /dl\.k8s\.io\/release\/v1\.33\.5\//);
    assert.doesNotMatch(text, /1\.35\.9/);
  });
});

describe("during a join, the kubelet", () => {
  const { text } = joiningScript(aMasterBoot(), "10.20.0.5", "a.b");
  const [restarting] = /^joining=[^]*?^restarting=.*/m.exec(text);
  const [afterwards] = /^wait .*/m.exec(text);

  function join(curl, kubeadm) {
    const folder = mkdtempSync(`${tmpdir()}/join-`);
    const lines = [
      "set -Eeuo pipefail",
      `cd ${folder} && touch discovery log`,
      `curl() { ${curl}; }`,
      'systemctl() { echo "$1" >>log; }',
      restarting.replace(/-e \S+/, "-e discovery"),
      kubeadm,
      "echo joined >>log && rm discovery",
      afterwards,
    ];
    // It returns only once every process has closed this pipe, the one in the background too.
    const { status, error } = spawnSync("bash", ["-c", lines.join("\n")], {
      stdio: Array(4).fill("pipe"),
      timeout: 60_000,
    });
    const log = readFileSync(`${folder}/log`, "utf8").split("\n").filter(Boolean);
    rmSync(folder, { recursive: true });
    return [error ?? status, log];
  }

  test("is restarted once, as soon as its API server is ready", () => {
    const kubeadm = "touch ready; until [ -s log ]; do sleep 0.1; done";
    assert.deepEqual(join("[ -e ready ]", kubeadm), [0, ["restart", "joined"]]);
  });

  test("is restarted afterwards if that server never says so", () => {
    assert.deepEqual(join("false", "true"), [0, ["joined", "restart"]]);
  });

  test("is left alone, with nothing running, if kubeadm fails", () => {
    assert.deepEqual(join("false", "exit 1"), [1, []]);
  });
});
