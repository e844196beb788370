import { listMachines } from "../hooks/common/machines";
import { Failure } from "../hooks/support/failure";
import type { InstanceFacts, VmFacts } from "../model/cluster/facts";
import { someOf } from "../model/util/text";
import type { Session } from "./session";

const NAMES_SHOWN = 10;

export type Machine = VmFacts | InstanceFacts;

/** Azure writes a worker's name partly in capitals, and Kubernetes does not. */
export async function findMachine({ context }: Session, typed: string, ifMissing = ""): Promise<Machine> {
  const machines = await listMachines(context);
  const found = machines.find(({ name }) => name === typed.toLowerCase());
  if (found) return found;
  const names = machines.map(({ name }) => name);
  throw new Failure(
    "no-machine",
    `No machine is named ${typed.toLowerCase()}${ifMissing}.`,
    `Name one of: ${someOf(names, NAMES_SHOWN)}`,
  );
}
