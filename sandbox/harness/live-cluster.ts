// Reads the live cluster with kubectl and curl. It shares no code with the product, whose claims it checks.
import type { ChildProcess } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { V1Node, V1Pod, VersionInfo } from "@kubernetes/client-node";
import type { Served } from "../../model/kubernetes/api-objects";
import type { Inventory, RunResult } from "../azure/control";
import { lastLines } from "../support/processes";
import type { Toolchain } from "../toolchain";
import type { Sandbox } from "../workspace/sandbox";

export interface LiveMachine {
  readonly name: string;
  readonly isMaster: boolean;
  /** Ready, with its route, and open to pods unless its pool says otherwise. */
  readonly healthy: boolean;
  /** Without the "v". Undefined if it has no Node. */
  readonly kubelet: string | undefined;
}

export interface MasterServers {
  readonly apiServer: string;
  readonly etcd: string;
  /** The voters that this control plane node's member knows. */
  readonly voters: readonly string[];
}

const ASK_SERVERS = `#!/bin/bash
set -e
cd /etc/kubernetes/pki
etcd() { curl -fsS -m 10 --cacert etcd/ca.crt --cert etcd/peer.crt --key etcd/peer.key "$@"; }
api() { curl -fsSk -m 10 --cert apiserver-kubelet-client.crt --key apiserver-kubelet-client.key "$@"; }
echo "[$(api https://127.0.0.1:6443/version), $(etcd https://127.0.0.1:2379/version),"
echo "$(etcd -d '{}' https://127.0.0.1:2379/v3/cluster/member/list)]"
`;

export class LiveCluster {
  private constructor(
    private readonly sandbox: Sandbox,
    readonly kubeconfig: string,
    private readonly kubectlArgv: readonly string[],
  ) {}

  /** Reads the kubeconfig once, so that no later call waits for Pulumi. */
  static async of(sandbox: Sandbox): Promise<LiveCluster> {
    const { exitCode, stdout, stderr } = await sandbox.exec([
      "pulumi",
      "stack",
      "output",
      "kubeconfig",
      "--show-secrets",
    ]);
    if (exitCode !== 0) throw new Error(`The stack has no kubeconfig: ${lastLines(stderr)}`);
    const file = sandbox.layout.path("harness-kubeconfig");
    writeFileSync(file, stdout, { mode: 0o600 });
    const { kubernetesFolders } = JSON.parse(readFileSync(sandbox.layout.toolchainFile, "utf8")) as Toolchain;
    const kubectl = join(Object.values(kubernetesFolders).at(-1) ?? "", "kubectl");
    return new LiveCluster(sandbox, stdout, [kubectl, `--kubeconfig=${file}`]);
  }

  async kubectl(args: readonly string[], stdin?: string): Promise<string> {
    const { exitCode, stdout, stderr } = await this.sandbox.exec([...this.kubectlArgv, ...args], { stdin });
    if (exitCode !== 0) throw new Error(`kubectl ${args.join(" ")} failed: ${lastLines(stderr)}`);
    return stdout;
  }

  /** For a command that goes on, such as a watch. */
  startKubectl(args: readonly string[]): ChildProcess {
    return this.sandbox.spawn([...this.kubectlArgv, ...args]);
  }

  async apply(...items: object[]): Promise<void> {
    await this.kubectl(
      ["apply", "--server-side", "--force-conflicts", "-f", "-"],
      JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    );
  }

  async list<Item>(kind: string): Promise<Item[]> {
    return (JSON.parse(await this.kubectl(["get", kind, "--all-namespaces", "-o", "json"])) as { items: Item[] }).items;
  }

  /** Every machine in Azure and every Node, by name. A Node with no machine is unhealthy. */
  async machines(): Promise<LiveMachine[]> {
    const [nodes, inventory] = await Promise.all([
      this.list<Served<V1Node>>("nodes"),
      this.sandbox.control<Inventory>({ kind: "inventory" }),
    ]);
    const names = new Set([
      ...inventory.machines.map(({ hostName }) => hostName.toLowerCase()),
      ...nodes.map(({ metadata }) => metadata.name),
    ]);
    return [...names].sort().map((name) => {
      const node = nodes.find(({ metadata }) => metadata.name === name);
      const runs = inventory.machines.some(
        ({ hostName, powerState }) => hostName.toLowerCase() === name && powerState === "running",
      );
      const kubelet = node?.status?.nodeInfo?.kubeletVersion.replace(/^v/, "");
      return {
        name,
        isMaster: name.startsWith("master-"),
        healthy: runs && node !== undefined && isInService(node),
        kubelet,
      };
    });
  }

  async serversOn(master: string): Promise<MasterServers> {
    const [version, etcd, { members }] = JSON.parse(await this.runOn(master, ASK_SERVERS)) as [
      VersionInfo,
      { etcdserver: string },
      { members: { name?: string; isLearner?: boolean }[] },
    ];
    const voters = members
      .map(({ name = "(not started)", isLearner }) => (isLearner ? `${name} (learner)` : name))
      .sort();
    return { apiServer: version.gitVersion.replace(/^v/, ""), etcd: etcd.etcdserver, voters };
  }

  async runOn(machine: string, script: string): Promise<string> {
    const { exitCode, stdout, stderr } = await this.sandbox.control<RunResult>({ kind: "run", machine, script });
    if (exitCode !== 0) throw new Error(`A script on ${machine} ended with status ${exitCode}: ${lastLines(stderr)}`);
    return stdout;
  }

  /** The uids of the pods that a drain moves. */
  async movablePods(): Promise<string[]> {
    const staysPut = ({ kind }: { kind: string }): boolean => kind === "DaemonSet" || kind === "Node";
    const pods = await this.list<Served<V1Pod>>("pods");
    return pods.filter(({ metadata }) => !metadata.ownerReferences?.some(staysPut)).map(({ metadata }) => metadata.uid);
  }
}

function isInService({ spec, status }: Served<V1Node>): boolean {
  const has = (type: string, value: string): boolean =>
    status?.conditions?.some((condition) => condition.type === type && condition.status === value) === true;
  const isUnfit = spec.taints?.some(({ key }) =>
    /^(baton|node\.kubernetes\.io|node\.cloudprovider\.kubernetes\.io)\//.test(key),
  );
  return has("Ready", "True") && !has("NetworkUnavailable", "True") && !spec.unschedulable && !isUnfit;
}
