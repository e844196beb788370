import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { parse, stringify } from "yaml";
import { commands } from "../cli/commands";
import { checkStackFile } from "../model/commands/check";
import { StackFile } from "../model/config/stack-file";
import { RELEASES } from "../model/kubernetes/releases";
import { LIVE_RULES, RULES } from "../model/rules";
import { LIMITS } from "../model/rules/limits";
import { errorsIn } from "../model/util/finding";
import { program as sandboxCommands } from "../sandbox/commands";
import { generatedFiles } from "../scripts/generate";
import { NOW } from "./support/model";

const read = (path) => readFileSync(path, "utf8");
const PAGES = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const found = (pattern) =>
  PAGES.flatMap((page) => [...read(page).matchAll(pattern)].map(([, ...parts]) => [page, ...parts]));

test("the JSON Schema, the table of keys and the library's argument types are current (npm run generate)", async () => {
  for (const [path, text] of await generatedFiles()) assert.equal(read(path), text, path);
});

test("every rule has its entry", () => {
  // A rule has a heading, and a limit has a row in a table.
  const entries = read("docs/rules.md").match(/^(### .*|\| `[\w-]+`)/gm);
  assert.deepEqual(
    [...RULES, ...LIVE_RULES, ...LIMITS].filter(({ name }) => !entries.some((entry) => entry.includes(`\`${name}\``))),
    [],
  );
});

test("the table of releases is the code's", () => {
  const rows = read("docs/releases.md")
    .match(/^\| 1\.\d+ .*/gm)
    .map((row) => row.match(/[\d.-]+/g));
  assert.deepEqual(
    rows,
    RELEASES.map((row) => [
      row.minor,
      row.endOfLife,
      row.etcd,
      row.coreDns,
      row.pause,
      row.containerd,
      row.cloudProvider,
      row.autoscaler,
    ]),
  );
});

test("every link leads to a file, and to a heading in it", () => {
  const links = found(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g);
  assert.ok(links.length > 30);
  for (const [page, path, anchor] of links) {
    const file = path ? join(dirname(page), path) : page;
    assert.ok(existsSync(file), `${page}: ${path}`);
    if (!anchor) continue;
    const headings = read(file).match(/(?<=^#+ ).*/gm);
    const anchors = headings.map((heading) =>
      heading
        .toLowerCase()
        .replaceAll(" ", "-")
        .replace(/[^\w-]/g, ""),
    );
    assert.ok(anchors.includes(anchor), `${page}: ${path}#${anchor}`);
  }
});

test("every stack file, and every part of one, passes baton check", () => {
  const blocks = found(/```yaml\n([^]*?)```/g);
  const files = {
    list: (path) => [`${path}/a.yaml`],
    read: () => "{ apiVersion: v1, kind: ConfigMap, metadata: { name: a } }",
    modeOf: () => 0o755,
  };
  assert.ok(blocks.length > 3);
  for (const [page, text] of blocks) {
    const whole = text.startsWith("config:")
      ? text
      : stringify({ config: { ...parse(read("Pulumi.dev.yaml")).config, ...parse(text) } });
    assert.deepEqual(
      errorsIn(checkStackFile({ file: new StackFile(whole), stackName: "prod", files, now: NOW })),
      [],
      page,
    );
  }
});

test("every command, flag and script that a page names exists", () => {
  const programs = { baton: commands(), "baton-sandbox": sandboxCommands };
  const calls = found(/(?:`|^|npx )(baton(?:-sandbox)?) ([a-z]+)([^`\n#]*)/gm);
  assert.ok(calls.length > 50);
  for (const [page, program, name, rest] of calls) {
    const command = programs[program].commands.find((each) => each.name() === name);
    assert.ok(command, `${page}: ${program} ${name}`);
    for (const flag of rest.split(" -- ")[0].match(/--[a-z-]+/g) ?? [])
      assert.ok(
        command.options.some(({ long }) => long === flag),
        `${page}: ${program} ${name} ${flag}`,
      );
  }
  const { scripts } = JSON.parse(read("package.json"));
  for (const [page, script] of found(/npm run ([\w:]+)/g)) assert.ok(script in scripts, `${page}: ${script}`);
});

test("--help explains every command, argument and flag", () => {
  for (const command of [commands(), sandboxCommands].flatMap((program) => program.commands)) {
    const parts = [...command.registeredArguments, ...command.options].map(({ description }) => description);
    assert.ok([command.description(), ...parts].every(Boolean), command.name());
  }
});
