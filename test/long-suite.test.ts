// The long suite takes hours and is not type-checked. These checks notice when a change in the source has broken it.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { test } from "node:test";
import { PLANTS } from "./simulation/plants";
import { PLANTED } from "./support/planted";

test("every name that the long suite imports exists", () => {
  const files = readdirSync("test/faults").map((name) => resolve("test/faults", name));
  const imports = files.flatMap((file) =>
    [...readFileSync(file, "utf8").matchAll(/^import \{([^}]*)\} from "(\.[^"]*)"/gm)].flatMap(([, names, path]) =>
      names.match(/(?<=^\s*|,\s*)(?!type )\w+/g).map((name) => ({ file, path, name })),
    ),
  );
  assert.ok(imports.length > files.length);
  assert.deepEqual(
    imports.filter(({ file, path, name }) => createRequire(file)(path)[name] === undefined),
    [],
  );
});

test("each planted fault still finds its place in the product", () => {
  for (const { file, edit } of PLANTED) assert.match(readFileSync(`dist/${file}`, "utf8"), edit[0]);
  for (const [file, pattern] of Object.values(PLANTS).flat()) assert.match(readFileSync(file, "utf8"), pattern);
});
