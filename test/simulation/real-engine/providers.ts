// Pulumi's three providers, on the simulation's world. The real engine calls them over gRPC.
import { SECOND } from "../../../model/util/time";
import { AzureNativeProvider } from "../../../sandbox/plugins/azure-native/provider";
import { CommandProvider } from "../../../sandbox/plugins/command/provider";
import { runShell } from "../../../sandbox/plugins/command/shell";
import { PartialFailure } from "../../../sandbox/plugins/provider";
import { changesBetween } from "../../../sandbox/plugins/values";
import { PLUGIN_VERSIONS } from "../../../sandbox/toolchain/recipes";
import { KEYS } from "../../support/model";
import { podsBehind } from "../controllers";
import { applyAddon, createMachine, runHookIn, templateOf } from "../providers";
import { API_ADDRESS } from "../world";

const COLLECTIONS = { virtualMachines: "vms", virtualMachineScaleSets: "scaleSets", networkInterfaces: "nics" };

/** `stack` says which world and which run a call belongs to. */
export function providersFor(stack) {
  return {
    command: new CommandProvider(
      async () => undefined,
      (...values) => runCommand(stack(), ...values),
    ),
    "azure-native": new AzureNativeProvider((request) => answer(stack(), request), process.env),
    kubernetes: kubernetesProvider(stack),
  };
}

async function runCommand({ world, run }, command, settings, ...rest) {
  const step = / hook (\S+)$/.exec(command)?.[1];
  if (!step) return runShell(command, settings, ...rest);
  if (step === "pki") return { stdout: JSON.stringify(KEYS), stderr: "" };
  const input = settings.stdin ? JSON.parse(settings.stdin) : undefined;
  const { result = "", error } = await runHookIn(world, run, step, settings.environment, input);
  if (error) throw new Error(error);
  return { stdout: result, stderr: "" };
}

async function answer({ world, run, resources }, { method, url, body }) {
  const reply = (status, content, headers = {}) => ({ status, headers, body: JSON.stringify(content) });
  const id = decodeURI(new URL(url).pathname);
  if (id.endsWith("/token")) return reply(200, { access_token: `.${btoa("{}")}.`, expires_in: 3600 });
  if (id.startsWith("/failed/")) return reply(200, { status: "Failed", error: { message: id } });
  const [type, name] = id.split("/").slice(-2);
  const collection = COLLECTIONS[type];
  const isThere = () =>
    collection ? world[collection].has(name) : type !== "userAssignedIdentities" || world.clientId;
  if (method === "GET") {
    const { tags } = world.vms.get(name) ?? world.scaleSets.get(name) ?? {};
    const found = isThere() && resources.get(id);
    return found ? reply(200, { ...found, ...(tags && type !== "networkInterfaces" && { tags }) }) : reply(404, {});
  }
  if (collection && (method === "DELETE" || isThere())) throw new Error(`The engine sent ${method} to ${name}.`);
  if (method === "DELETE") return (resources.delete(id), reply(200, {}));

  const resource = JSON.parse(body);
  if (type === "userAssignedIdentities") world.clientId ??= world.random.id();
  const computed = {
    publicIPAddresses: { ipAddress: API_ADDRESS },
    userAssignedIdentities: { tenantId: "tenant", clientId: world.clientId, principalId: world.clientId },
  };
  resources.set(id, { ...resource, id, name, properties: { ...resource.properties, ...computed[type] } });
  if (!collection) return reply(200, {});
  const { "baton-slot": slot, "baton-revision": revision } = resource.tags;
  const size = resource.sku?.name ?? resource.properties.hardwareProfile?.vmSize;
  const template = { ...templateOf(world.record.run.plan.spec, slot), revision, size };
  const error = await createMachine(world, { run }, collection, name, slot, template);
  if (!error) return reply(200, {});
  return isThere()
    ? reply(201, {}, { "azure-asyncoperation": `https://management.azure.com/failed/${error}` })
    : reply(400, { error: { message: error } });
}

// Of the cluster's objects, the world has the built-in addons' workloads, and a ConfigMap for each of the user's addons.
function kubernetesProvider(stack) {
  const imageOf = ({ kind, metadata, spec }) =>
    kind === "ConfigMap" && metadata.name.startsWith("shop") ? "the user's" : spec?.template?.spec.containers[0].image;
  const apply = async (inputs, { preview }) => {
    const [{ world, run }, image, { name }] = [stack(), imageOf(inputs), inputs.metadata ?? inputs];
    if (preview || !image) return inputs;
    if (!world.isServing()) throw new Error("configured Kubernetes cluster is unreachable");
    await applyAddon(world, { run }, name, image);
    await world.clock.sleep(20 * SECOND);
    if (podsBehind(world, name) > 0)
      throw new PartialFailure(`${name} failed to fully initialize or become live`, name, inputs);
    return inputs;
  };
  return {
    version: PLUGIN_VERSIONS.kubernetes,
    acceptsSecrets: false,
    check: async (_, __, news) => ({ inputs: news, failures: [] }),
    diff: (_, olds, news) => ({ changes: changesBetween(olds, news), replaces: [], deleteBeforeReplace: false }),
    create: async (_, inputs, attempt) => ({
      id: (inputs.metadata ?? inputs).name,
      outputs: await apply(inputs, attempt),
    }),
    update: (_, __, inputs, attempt) => apply(inputs, attempt),
    delete: async () => undefined,
    async read(_, stored) {
      const { world } = stack();
      if (!world.isServing()) throw new Error("configured Kubernetes cluster is unreachable");
      const [image, live] = [imageOf(stored.inputs), world.addons[stored.id]];
      return !image ? stored : live && JSON.parse(JSON.stringify(stored).replaceAll(image, live));
    },
  };
}
