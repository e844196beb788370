import type { Journal, JournalEntry, JournalMachineEvent, JournalRequest } from "./control";

type RequestFacts = Omit<JournalRequest, "kind" | "time">;

/** What happened, in order. It never holds a body, since bodies carry secrets. */
export class Recorder {
  private readonly entries: JournalEntry[] = [];

  constructor(readonly log: (line: string) => void) {}

  request(facts: RequestFacts, refusal?: string): void {
    this.entries.push({ kind: "request", time: new Date().toISOString(), ...facts });
    if (refusal) this.log(`refused ${facts.method} ${facts.path} for ${facts.caller}: ${facts.status} ${refusal}`);
  }

  machine(event: JournalMachineEvent["event"], hostName: string): void {
    this.entries.push({ kind: "machine", time: new Date().toISOString(), event, hostName });
  }

  read(): Journal {
    return [...this.entries];
  }
}
