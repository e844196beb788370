import { isRemovedSetting, type SettingKind } from "../kubernetes/removed-apis";
import { minorOf } from "../kubernetes/versions";
import { type ClusterSpec, machineGroupsOf } from "../spec/cluster-spec";
import type { Rule } from "./rule";

interface Setting {
  readonly path: string;
  readonly kind: SettingKind;
  readonly name: string;
  readonly version: string;
}

const FLAG_KEYS = [
  ["apiServerArgs", "API server flag"],
  ["controllerManagerArgs", "controller manager flag"],
  ["schedulerArgs", "scheduler flag"],
] as const;

const FLAGS_WITH_LISTS = new Map<string, SettingKind>([
  ["feature-gates", "feature gate"],
  ["enable-admission-plugins", "admission plugin"],
  ["disable-admission-plugins", "admission plugin"],
]);

function settingsIn(spec: ClusterSpec): Setting[] {
  const ofFlags = FLAG_KEYS.flatMap(([key, kind]) =>
    Object.entries(spec.controlPlane[key] ?? {}).flatMap(([name, value]): Setting[] => {
      const place = { path: `baton:controlPlane.${key}.${name}`, version: spec.controlPlane.kubernetesVersion };
      const listed = FLAGS_WITH_LISTS.get(name);
      if (!listed) return [{ ...place, kind, name }];
      return value.split(",").map((item) => ({ ...place, kind: listed, name: item.replace(/=.*/, "").trim() }));
    }),
  );
  const ofKubelets = machineGroupsOf(spec).flatMap(({ path, machine }) =>
    Object.keys(machine.kubeletConfig?.featureGates ?? {}).map((name): Setting => ({
      path: `${path}.kubeletConfig.featureGates.${name}`,
      kind: "feature gate",
      name,
      version: machine.kubernetesVersion,
    })),
  );
  return [...ofFlags, ...ofKubelets];
}

export const removedSetting: Rule = {
  name: "removed-setting",
  description:
    "Every flag, feature gate and admission plugin in the stack file still exists in its Kubernetes version.",
  severity: "error",
  isWaivable: true,
  check: ({ spec }) =>
    settingsIn(spec)
      .filter(({ kind, name, version }) => isRemovedSetting(kind, name, version))
      .map(({ path, kind, name, version }) => ({
        path,
        target: name,
        message:
          `${path} sets the ${kind} ${name}, which Kubernetes ${minorOf(version)} no longer has. The component ` +
          "would not start. Remove it.",
      })),
};
