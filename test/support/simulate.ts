import { spawnSync } from "node:child_process";

/** `npm run simulate`, without its set-up. */
export function simulate(...args) {
  return spawnSync(process.execPath, ["--import", "tsx", "test/simulation/main.ts", ...args], {
    encoding: "utf8",
    maxBuffer: Infinity,
  });
}
