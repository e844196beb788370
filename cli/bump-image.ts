import { Failure } from "../hooks/support/failure";
import { cloudNamed } from "../model/azure/clouds";
import { newestImageAmong } from "../model/azure/node-image";
import { type CheckInput, specIn } from "../model/commands/check";
import { type Bump, pin, valueAt } from "../model/commands/pin";
import { configOf } from "../model/config/stack-file";
import { machineGroupsOf, pathOfKey } from "../model/spec/cluster-spec";
import type { HookTarget } from "../model/stored/hook-protocol";
import { clustersIn } from "../model/stored/stack-state";
import type { Terminal } from "./terminal";

/** Pins the newest version that the region has of each marketplace image that machines use. */
export async function bumpImage(input: CheckInput, terminal: Terminal): Promise<Bump> {
  const parsed = specIn(input.file, input);
  if ("findings" in parsed) return { refusal: parsed.findings.map(({ message }) => message).join(" ") };
  const { location } = parsed.spec;
  const groups = machineGroupsOf(parsed.spec).filter(({ machine }) => !machine.nodeImage.startsWith("/"));
  const shared = groups.find((group) => pathOfKey(group, "nodeImage") === "baton:nodeImage")?.machine.nodeImage;
  // Without a key, an Arm size has another image than the rest, which one key cannot pin.
  const images = new Map(
    groups.map((group) => [
      group.machine.nodeImage === shared ? pathOfKey(group, "nodeImage") : `${group.path}.nodeImage`,
      group.machine.nodeImage,
    ]),
  );
  if (images.size === 0) return { refusal: "Every image is from a gallery. Set a later version of it yourself." };

  const { azureInventory } = terminal.connect(await targetOf(input, terminal), "bump");
  const newer: [string, string][] = [];
  for (const [path, image] of images) {
    const newest = newestImageAmong(image, await azureInventory.imageVersions(location, image));
    if (!newest)
      return { refusal: `${path} is ${image}, but Azure offers no version of it in ${location}. Set another.` };
    if (newest !== image) newer.push([path, newest]);
  }
  return pin(input.file, newer, input.project);
}

/** A first stack file may need a newer image too, and then only its config says where to ask. */
async function targetOf({ file, project, stackName }: CheckInput, { pulumi }: Terminal): Promise<HookTarget> {
  const stored = clustersIn(await pulumi.exportState("shown")).find(({ target }) => target)?.target;
  if (stored) return stored;
  const configured = (key: string): string | undefined =>
    valueAt(configOf(file, project), `azure-native:${key}`) || undefined;
  const subscriptionId = configured("subscriptionId") ?? process.env.ARM_SUBSCRIPTION_ID;
  if (!subscriptionId)
    throw new Failure(
      "sign-in",
      "This stack has no cluster yet, and names no subscription.",
      "Set ARM_SUBSCRIPTION_ID to the id that az account show prints",
    );
  const cloud = cloudNamed(configured("environment") ?? process.env.ARM_ENVIRONMENT ?? "") ?? "public";
  return {
    subscriptionId,
    cloud,
    resourceGroupName: "",
    clusterName: "",
    stack: stackName,
    signIn: { configOf: stackName },
  };
}
