// Bugs to put into the product's source as it is loaded. A simulation that finds none of them proves nothing.
import assert from "node:assert/strict";
import fs from "node:fs";

const GUARD = "model/guard/verdict.ts";
const CHECK_NAMES = [...fs.readFileSync(GUARD, "utf8").matchAll(/^ {2}(\w+): \w+\.\1,$/gm)].map(([, name]) => name);

/** Each is a list of edits: a file, what to find in it, and what to put there. */
export const PLANTS = {
  ...Object.fromEntries(
    CHECK_NAMES.map((name) => [
      `no-${name}-check`,
      [[GUARD, new RegExp(`${name}: \\w+\\.${name},`), `${name}: () => undefined,`]],
    ]),
  ),
  // What has served is known only to the process that saw it.
  "forgets-what-served": [
    ["hooks/pools/pool.ts", /for \(const name of this\.baseline\?\.served.*/, ""],
    ["model/guard/pool-checks.ts", / \|\| !runsNoWorkload\(pods\)/, ""],
  ],
  "forgets-what-was-ready": [["hooks/drain/workloads.ts", /stored\?\.workloads \?\? /, ""]],
  "keeps-no-pods": [["model/workloads/next-move.ts", /return Math\.ceil\(ready \/ 2\)/, "return 0"]],
  "stops-a-lone-replica-first": [
    ["model/workloads/next-move.ts", /return \{ action: "detach" \}/, 'return { action: "evict" }'],
  ],
  "restores-untested": [
    [
      "hooks/control-plane/etcd-restore.ts",
      /(await runBootScript\(context, name, "snapshot".*)([^]*await deleteVmsOutright.*)/,
      "$2\n$1",
    ],
  ],
  "says-it-can-wait": [["hooks/explain.ts", /risks\.length > 0/, "false"]],
  "says-applications-serve": [["model/update/judgement.ts", /lacking\.some\(.*ready === 0\)/, "false"]],
  "takes-running-for-stopped": [["hooks/common/holder.ts", /state === "ended" \? lease : .*/, "lease;"]],
  "timer-ignores-windows": [["model/update/next-stage.ts", /opening\.opensAt <= now/, "true"]],
  "timer-leaves-autoscaler-off": [
    ["model/spec/autoscaler-tags.ts", /if \(maxCount === undefined\) return/, "if (elsewhere || !maxCount) return"],
  ],
  "timer-holds-pools-too-long": [["model/kubernetes/versions.ts", /MOST_MINORS_BEHIND = 3/, "MOST_MINORS_BEHIND = 4"]],
  "keys-sign-at-once": [["model/spec/key-rotation.ts", /isEverywhere \|\| hasSigned/, "true"]],
  "keys-leave-secrets": [["hooks/control-plane/serve-keys.ts", /retires\("encryptionKey"\)/, "false"]],
  "keys-leave-tokens": [["hooks/steps/finalize.ts", /await awaitNewTokens\(.*/, ""]],
  "keys-leave-pods": [["hooks/control-plane/serve-keys.ts", /await restartEach\(.*/, ""]],
  "keys-forget-snapshots": [
    ["hooks/control-plane/etcd-restore.ts", /restoringScript\(boot, ofSnapshot\)/, "restoringScript(boot, [])"],
  ],
  "believes-tags": [["model/update/machine-tags.ts", /return isWrong \?.*/, "return [];"]],
};

export function plant(name) {
  const read = fs.readFileSync;
  for (const [file, pattern] of PLANTS[name]) assert.match(read(file, "utf8"), pattern);
  fs.readFileSync = (path, ...rest) => {
    const edits = PLANTS[name].filter(([file]) => String(path).endsWith(`/${file}`));
    return edits.reduce((text, [, pattern, put]) => String(text).replace(pattern, put), read(path, ...rest));
  };
}
