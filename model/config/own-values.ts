// Settings that Baton depends on. A stack file may say each of them again, but may not change one.
import { kubeletConfiguration } from "../boot/kubelet";
import { STATIC_PODS, type StaticPod } from "../kubernetes/static-pods";
import { flagsWritten, settingOfAnyPlace } from "../impact/edits/kubeadm-manifests";
import type { ClusterSpec, Flags, MachineSpec } from "../spec/cluster-spec";
import { argsKeyOf, joinedFlags, SECTIONS, switchOf } from "../spec/flags";
import { POOL_LABEL } from "../spec/names";
import { KUBELET_SYSCTLS, OWN_FLAGS, OWN_KUBELET_FIELDS, OWN_SYSCTLS } from "../spec/reserved";
import { type Finding, quote } from "../util/finding";
import { canonicalJson, isMap } from "../util/text";
import { type ComputeType, withoutOwnProperties } from "./azure-overrides";
import type { MachineKeys } from "./defaults";
import { clashAt } from "../spec/key-paths";
import type { Steps } from "./limits";
import type { Stack } from "./schema/stack";

/** The programs' own defaults for the flags that neither Baton nor kubeadm writes. */
const DEFAULT_FLAGS: Readonly<Partial<Record<StaticPod, Flags>>> = {
  "kube-apiserver": { "bind-address": "0.0.0.0", "etcd-prefix": "/registry" },
  "kube-controller-manager": { "node-cidr-mask-size": "24" },
  etcd: { "enable-grpc-gateway": "true", "force-new-cluster": "false" },
};

const DEFAULT_KUBELET_FIELDS = {
  address: "0.0.0.0",
  port: 10250,
  enableServer: true,
  enableDebuggingHandlers: true,
  registerNode: true,
};

/** Stands for a machine's name and address, which no stack file can know. */
const OF_EACH_MACHINE = "\0";

export function changesToOwnValues(stack: Stack, spec: ClusterSpec): Finding[] {
  const ofPools = Object.entries(stack.nodePools).flatMap(([name, pool]) => {
    const [steps, label] = [["nodePools", name], pool.nodeLabels[POOL_LABEL]];
    return [
      ...ofMachines(steps, pool, spec, spec.nodePools[name] as MachineSpec, "VirtualMachineScaleSet"),
      ...(label === undefined || label === name ? [] : [changed([...steps, "nodeLabels", POOL_LABEL], label, name)]),
    ];
  });
  return [
    ...STATIC_PODS.flatMap((program) => ofFlags(program, stack, spec)),
    ...ofMachines(["controlPlane"], stack.controlPlane, spec, spec.controlPlane, "VirtualMachine"),
    ...ofPools,
  ];
}

function changed(steps: Steps, value: unknown, own: unknown): Finding {
  const because =
    own === undefined ? "Baton decides this itself. Remove it." : `Baton needs it to be ${quote(own)}. Remove it.`;
  return clashAt(steps, value, because);
}

function ofFlags(program: StaticPod, { controlPlane }: Stack, spec: ClusterSpec): Finding[] {
  const key = argsKeyOf(program);
  const typed = Object.entries(joinedFlags(controlPlane[key]));
  return typed
    .filter(([name]) => OWN_FLAGS[SECTIONS[program]].includes(name))
    .flatMap(([name, value]) => {
      const machine = { name: OF_EACH_MACHINE, address: OF_EACH_MACHINE };
      const own = { ...DEFAULT_FLAGS[program], ...flagsWritten(program, settingOfAnyPlace(spec), machine) }[name];
      const steps = ["controlPlane", key, name];
      if (value === own || String(switchOf(value) ?? "-") === own) return [];
      if (name === "audit-policy-file")
        return clashAt(steps, value, "Baton places that file. Set auditPolicyFile instead.");
      return changed(steps, value, own?.includes(OF_EACH_MACHINE) ? undefined : own);
    });
}

function ofMachines(
  steps: Steps,
  keys: MachineKeys,
  spec: ClusterSpec,
  machine: MachineSpec,
  type: ComputeType,
): Finding[] {
  const kubelet: Record<string, unknown> = {
    ...DEFAULT_KUBELET_FIELDS,
    ...kubeletConfiguration(spec.network, machine),
    serverTLSBootstrap: machine !== spec.controlPlane,
  };
  const sysctls: Flags = { ...OWN_SYSCTLS, ...KUBELET_SYSCTLS };
  const findings = [
    ...Object.entries(keys.kubeletConfig ?? {})
      .filter(([name, value]) => OWN_KUBELET_FIELDS.includes(name) && !isPartOf(value, kubelet[name]))
      .map(([name, value]) =>
        name === "registerWithTaints"
          ? clashAt(
              [...steps, "kubeletConfig", name],
              value,
              "it follows from a pool's nodeTaints. Set that key instead.",
            )
          : changed([...steps, "kubeletConfig", name], value, kubelet[name]),
      ),
    ...Object.entries(keys.sysctls ?? {})
      .filter(([name, value]) => (sysctls[name] ?? value) !== value)
      .map(([name, value]) =>
        Object.hasOwn(KUBELET_SYSCTLS, name)
          ? clashAt(
              [...steps, "sysctls", name],
              value,
              `the kubelet sets it to ${sysctls[name]} at each start. Remove it.`,
            )
          : changed([...steps, "sysctls", name], value, sysctls[name]),
      ),
  ];
  withoutOwnProperties(type, keys.azureOverrides, ({ steps: below, typed, value, because }) => {
    // Baton's extension is refused as a whole, with whatever secret it holds.
    const shown = isMap(typed) ? Object.keys(typed) : typed;
    if (typed !== value) findings.push(clashAt([...steps, "azureOverrides", ...below], shown, because));
  });
  return findings;
}

/** A map may leave out what it does not change. */
function isPartOf(typed: unknown, own: unknown): boolean {
  if (!isMap(typed) || !isMap(own)) return canonicalJson(typed) === canonicalJson(own);
  return Object.entries(typed).every(([key, inner]) => isPartOf(inner, own[key]));
}
