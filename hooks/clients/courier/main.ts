// The courier's process.
import { once } from "node:events";
import { openSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { StringDecoder } from "node:string_decoder";
import { parseEvents } from "../../../model/stored/events";
import { SECOND } from "../../../model/util/time";
import { systemClock as clock } from "../../support/clock";
import { localHost } from "../host";
import { localShell as shell } from "../shell";
import { deliver } from "./deliver";
import { FILES, type Orders } from "./spool";

/** A courier touches its folder this often. One that has not for ten times as long was killed. */
const HEARTBEAT = 2 * SECOND;

async function main(): Promise<void> {
  let hasStarter = true;
  const input = createInterface({ input: process.stdin }).on("close", () => (hasStarter = false));
  const [line] = (await once(input, "line")) as [string];
  const { folder, earlier, commands, enginePort, origin } = JSON.parse(line) as Orders;
  let hasEngine = enginePort !== undefined;
  setInterval(() => {
    utimesSync(folder, new Date(), new Date());
    if (hasEngine) void localHost.isListening(enginePort ?? 0).then((is) => (hasEngine = is));
  }, HEARTBEAT);
  try {
    const own = earlier.filter((other) => statSync(other, { throwIfNoEntry: false })?.uid === process.getuid?.());
    while (own.some(isInUse)) await clock.sleep(HEARTBEAT / 10);
    const [file, decoder] = [openSync(join(folder, FILES.events), "r"), new StringDecoder()];
    let rest = "";
    const read = (): ReturnType<typeof parseEvents> => {
      const text = rest + decoder.write(readFileSync(file));
      rest = text.slice(text.lastIndexOf("\n") + 1);
      return parseEvents(text.slice(0, text.length - rest.length));
    };
    const report = (failure: string): void => writeFileSync(join(folder, FILES.failure), failure);
    await deliver({ clock, shell, commands, origin, read, report, isRunning: async () => hasStarter || hasEngine });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function isInUse(folder: string): boolean {
  return Date.now() - (statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0) < 10 * HEARTBEAT;
}

void main().finally(() => process.exit());
