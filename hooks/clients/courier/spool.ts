// A run's events wait in a file for the courier, a process of its own that gives them to `eventCommand`. So a hook never
// waits for that command, and the events of all the hooks of an update reach it in order.
import { spawn } from "node:child_process";
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { EventCommands } from "../../../model/journal/event-commands";
import { ownerOf } from "../../../model/spec/names";
import type { Event } from "../../../model/stored/events";
import type { HookTarget } from "../../../model/stored/hook-protocol";
import { messageOf } from "../../../model/util/text";
import { packageFile } from "../../support/package";

export const FILES = { events: "events", failure: "failure" };

/** No call throws or waits. */
export interface Courier {
  /** The courier ends with the run, or else once this process and the engine on that port are gone. */
  start(run: string, commands: EventCommands, enginePort: number | undefined): void;
  /** Does nothing for a run that has no courier. */
  send(run: string, event: Event): void;
  /** What has gone wrong since this was last asked. */
  failuresOf(run: string): string[];
}

/** The courier's first line of input. A command may be a secret, so none is on its command line. */
export interface Orders {
  readonly folder: string;
  /** The folders of this cluster's earlier runs, whose events go first. */
  readonly earlier: readonly string[];
  readonly commands: EventCommands;
  readonly enginePort: number | undefined;
  /** What is added to each event. */
  readonly origin: { readonly cluster: string; readonly stack: string; readonly run: string };
}

export function localCourier(target: HookTarget): Courier {
  const prefix = `baton-events-${ownerOf(target)}-`;
  const folderOf = (run: string): string => join(tmpdir(), prefix + run);
  const failures: string[] = [];
  const withoutCourier = new Set<string>();
  const notStarted = (thrown: unknown): void =>
    void failures.push(`eventCommand was not started: ${messageOf(thrown)}`);
  return {
    start(run, commands, enginePort) {
      try {
        const [folder, names] = [folderOf(run), readdirSync(tmpdir())];
        const earlier = names.filter((name) => name.startsWith(prefix)).map((name) => join(tmpdir(), name));
        mkdirSync(folder, { mode: 0o700 });
        writeFileSync(join(folder, FILES.events), "");
        withoutCourier.delete(run);
        const program = packageFile("dist/hooks/clients/courier/main.js");
        // The command provider waits until a hook's output is closed, so the courier gets none of it.
        const child = spawn(process.execPath, [program], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
        const origin = { cluster: target.clusterName, stack: target.stack, run };
        const orders: Orders = { folder, earlier, commands, enginePort, origin };
        child.on("error", notStarted).unref();
        child.stdin.on("error", notStarted).write(`${JSON.stringify(orders)}\n`);
      } catch (thrown) {
        notStarted(thrown);
      }
    },
    send(run, event) {
      if (withoutCourier.has(run)) return;
      try {
        appendFileSync(join(folderOf(run), FILES.events), `${JSON.stringify(event)}\n`);
      } catch (thrown) {
        withoutCourier.add(run);
        if ((thrown as NodeJS.ErrnoException).code !== "ENOENT")
          failures.push(`eventCommand did not get every event: ${messageOf(thrown)}`);
      }
    },
    failuresOf(run) {
      try {
        const file = join(folderOf(run), FILES.failure);
        failures.push(readFileSync(file, "utf8"));
        rmSync(file);
      } catch {
        // There is no such file until the command fails.
      }
      return failures.splice(0);
    },
  };
}
