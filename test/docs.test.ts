import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { RELEASES } from "../model/releases";
import { LIVE_RULES, RULES } from "../model/rules";
import { LIMITS } from "../model/rules/limits";
import { generatedFiles } from "../scripts/generate";

const read = (path) => readFileSync(path, "utf8");

test("the JSON Schema and the table of keys are current (npm run generate)", async () => {
  for (const [path, text] of await generatedFiles()) assert.equal(read(path), text, path);
});

test("every rule has its entry", () => {
  assert.deepEqual(
    [...RULES, ...LIVE_RULES, ...LIMITS].filter(({ name }) => !read("docs/rules.md").includes(`| \`${name}\``)),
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

test("every link leads to a file", () => {
  const pages = ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)];
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https:|#)([^)#]+)/g)].map(([, path]) => join(dirname(page), path)),
  );
  assert.ok(links.length > 10);
  assert.deepEqual(
    links.filter((path) => !existsSync(path)),
    [],
  );
});
