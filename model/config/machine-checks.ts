// A machine's files and Azure properties that are each well formed, and do not go together.
import { NOT_KNOWN } from "../util/not-known";
import { error, type Finding } from "../util/finding";
import { isMap, valueAt } from "../util/text";
import type { MachineKeys } from "./defaults";
import { clashAt, describePath } from "../spec/key-paths";
import type { Steps } from "./limits";
import { LONGEST_FILE } from "./referenced-files";
import { isWithin } from "./schema/machine-settings";
import type { Stack } from "./schema/stack";

export function machineContradictions(stack: Stack): Finding[] {
  const { controlPlane, nodePools, identity, downloads } = stack;
  const mirrored = Object.keys(downloads.registryMirrors ?? {}).map(
    (host) => `/etc/containerd/certs.d/${host}/hosts.toml`,
  );
  const of = (steps: Steps, keys: MachineKeys, hasIdentity: boolean): Finding[] => [
    ...ofFiles([...steps, "files"], keys, mirrored),
    ...ofOverrides([...steps, "azureOverrides"], keys, hasIdentity),
  ];
  return [
    ...of(["controlPlane"], controlPlane, true),
    ...Object.entries(nodePools).flatMap(([name, pool]) =>
      of(["nodePools", name], pool, identity.kubeletIdentityId !== undefined),
    ),
  ];
}

// A message never quotes `content`, which may be a secret.
function ofFiles(steps: Steps, { files = {} }: MachineKeys, mirrored: readonly string[]): Finding[] {
  const sorted = Object.keys(files)
    .map((target) => `${target}/`)
    .sort();
  const folders = new Map(sorted.map((target, index) => [target, sorted[index + 1]?.slice(0, -1) ?? ""]));
  return Object.entries(files).flatMap(([target, { source, content }]) => {
    const [path, next = ""] = [describePath([...steps, target]), folders.get(`${target}/`)];
    const faults = [
      source === undefined && content === undefined && "has no text. Set source or content.",
      source !== undefined && content !== undefined && "has both source and content. Remove one of the two.",
      (content?.length ?? 0) > LONGEST_FILE && `has over ${LONGEST_FILE} characters. Shorten it.`,
      isWithin(next, target) && `is a file, but ${next} needs it as a folder. Remove one of the two.`,
      mirrored.includes(target) && "is written for baton:downloads.registryMirrors too. Remove one of the two.",
    ];
    return faults.flatMap((fault) => (fault ? error("invalid-value", path, `${path} ${fault}`) : []));
  });
}

function ofOverrides(steps: Steps, { azureOverrides = {} }: MachineKeys, hasIdentity: boolean): Finding[] {
  const { identity, virtualMachineProfile } = azureOverrides;
  const type = isMap(identity) ? identity.type : undefined;
  const extensions = [valueAt(virtualMachineProfile, ["extensionProfile", "extensions"])].flat();
  const types = extensions.map((each) => valueAt(each, ["type"]));
  const script = types.findIndex((each) => /^CustomScript/i.test(String(each)));
  return [
    ...(hasIdentity && type !== undefined && !String(type).includes("UserAssigned") && type !== NOT_KNOWN
      ? [
          clashAt(
            [...steps, "identity", "type"],
            type,
            'these machines need their user-assigned identity. Set "SystemAssigned, UserAssigned".',
          ),
        ]
      : []),
    ...(script >= 0
      ? [
          clashAt(
            [...steps, "virtualMachineProfile", "extensionProfile", "extensions", script, "type"],
            types[script],
            "a machine can have only one such extension, which is Baton's. Use preJoinScriptFile.",
          ),
        ]
      : []),
  ];
}
