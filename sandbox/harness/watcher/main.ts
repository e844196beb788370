// Runs on the sandbox's network, and talks to each control plane node directly. It takes the sandbox's folder as its
// argument and a kubeconfig on standard input. It prints a line once it is watching, and its evidence on SIGTERM.
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import type { Inventory, InventoryMachine } from "../../azure/control";
import { apiClient, type CallApi } from "../../support/api-client";
import { callControl } from "../../support/control-socket";
import { Layout } from "../../support/layout";
import { LEDGER_PATH } from ".";
import type { Evidence } from "./evidence";
import { PodHistory } from "./pods";

const WITHOUT_ETCD_MS = 5000;

class Watcher {
  readonly evidence: Evidence = { acknowledgedWrites: [], longestOutage: 0, pods: {}, servedWithoutEtcd: [] };
  private masters: readonly InventoryMachine[] = [];
  /** The last control plane node that took a write. */
  private serving?: InventoryMachine;
  private lastWriteAt = Date.now();
  private readonly etcdSeenAt = new Map<string, number>();
  private readonly history = new PodHistory(this.evidence.pods);

  constructor(
    private readonly layout: Layout,
    private readonly callApi: CallApi,
  ) {}

  async start(): Promise<void> {
    await this.findMasters();
    await this.write();
    await this.followPods();
    void repeat(500, () => this.findMasters());
    void repeat(400, () => this.write());
    void repeat(100, () => this.followPods());
    void repeat(1000, () => Promise.allSettled(this.masters.map((master) => this.askForEtcd(master))));
  }

  noteOutage(): void {
    this.evidence.longestOutage = Math.max(this.evidence.longestOutage, Date.now() - this.lastWriteAt);
  }

  private async findMasters(): Promise<void> {
    const { machines } = (await callControl(this.layout, { kind: "inventory" })) as Inventory;
    this.masters = machines.filter(
      ({ hostName, powerState }) => hostName.startsWith("master-") && powerState === "running",
    );
  }

  private async write(): Promise<void> {
    const key = String(Date.now());
    const lastFirst = this.masters.toSorted(
      (a, b) => Number(b.id === this.serving?.id) - Number(a.id === this.serving?.id),
    );
    for (const master of lastFirst) {
      const options = {
        hostname: master.address,
        method: "PATCH",
        timeout: 2000,
        headers: { "content-type": "application/merge-patch+json" },
      };
      const response = await this.callApi(LEDGER_PATH, options, { data: { [key]: "" } }).catch(() => undefined);
      if (response?.on("error", () => undefined).resume().statusCode !== 200) continue;
      this.evidence.acknowledgedWrites.push(key);
      this.noteOutage();
      [this.serving, this.lastWriteAt] = [master, Date.now()];
      return;
    }
  }

  private followPods(): Promise<void> {
    return this.history.follow(this.callApi, this.serving?.address ?? "");
  }

  private async askForEtcd({ hostName, address }: InventoryMachine): Promise<void> {
    const askedAt = Date.now();
    const response = await this.callApi("/livez/etcd", { hostname: address, timeout: 4000 });
    const { statusCode } = response.on("error", () => undefined).resume();
    if (statusCode === 200) this.etcdSeenAt.set(hostName, Date.now());
    const isCutOff = statusCode === 500 && Date.now() - (this.etcdSeenAt.get(hostName) ?? Infinity) > WITHOUT_ETCD_MS;
    const { servedWithoutEtcd } = this.evidence;
    if (
      isCutOff &&
      this.lastWriteAt > askedAt &&
      this.serving?.hostName !== hostName &&
      !servedWithoutEtcd.includes(hostName)
    )
      servedWithoutEtcd.push(hostName);
  }
}

// Control plane nodes come and go during the watch, so a failed call is simply repeated.
async function repeat(pause: number, action: () => Promise<unknown>): Promise<never> {
  for (;;) await Promise.all([action().catch(() => undefined), setTimeout(pause)]);
}

async function main(): Promise<void> {
  const watcher = new Watcher(new Layout(process.argv[2] ?? ""), apiClient(await text(process.stdin)));
  await watcher.start();
  process.on("SIGTERM", () => {
    watcher.noteOutage();
    process.stdout.write(JSON.stringify(watcher.evidence), () => process.exit());
  });
  console.log("watching");
}

void main();
