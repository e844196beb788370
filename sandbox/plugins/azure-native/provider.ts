import { randomBytes, randomUUID } from "node:crypto";
import {
  PartialFailure,
  type Attempt,
  type Checked,
  type Difference,
  type Provider,
  type Stored,
  type Subject,
} from "../provider";
import { changesBetween, filterKeys, isObject, mapValues, revealSecrets, UNKNOWN, type Properties } from "../values";
import { ArmClient } from "./arm-client";
import type { Transport } from "./https";
import { nameInput, pathInputs, resourceType, type ResourceType } from "./resource-types";
import { applyDrift, toBody, toInputs, toOutputs } from "./shapes";

/** Stored beside a random name: only then can a replacement be made before its predecessor goes. */
const CREATE_BEFORE_DELETE = "__createBeforeDelete";

export class AzureNativeProvider implements Provider {
  readonly version = "3.28.0";
  readonly acceptsSecrets = false;
  readonly defaultTimeoutSeconds = 120 * 60;
  private config: Properties = {};
  private client: ArmClient | undefined;

  constructor(
    private readonly transport: Transport,
    private readonly environment: NodeJS.ProcessEnv,
  ) {}

  configure(config: Properties): void {
    // The real provider reads the request's variables, which hold a secret as plain text.
    this.config = revealSecrets(config) as Properties;
  }

  async check(subject: Subject, olds: Properties, news: Properties): Promise<Checked> {
    const type = resourceType(subject.type);
    const inputs: Properties = { ...news, ...defaultName(type, subject, olds, news), azureApiVersion: type.apiVersion };
    if (type.inputs.includes("location")) inputs.location ??= olds.location ?? (await this.defaultLocation(inputs));
    // `ignoreChanges: ["*"]` hands back the inputs that an earlier check added.
    const known = [...type.inputs, ...pathInputs(type), "azureApiVersion", CREATE_BEFORE_DELETE];
    const unsupported = Object.keys(news).filter((key) => !known.includes(key));
    const missing = pathInputs(type).filter((key) => inputs[key] === undefined);
    const failures = [
      ...unsupported.map((property) => ({ property, reason: "The sandbox's azure-native provider lacks this input." })),
      ...missing.map((property) => ({ property, reason: `missing required property '${property}'` })),
    ];
    return { inputs, failures };
  }

  diff(subject: Subject, olds: Properties, news: Properties): Difference {
    const type = resourceType(subject.type);
    const changes = changesBetween(comparable(olds), comparable(news));
    const triggers = [...pathInputs(type), ...(type.replaceOn ?? [])];
    const replaces = triggers.filter((trigger) => changes.some(({ property }) => property === trigger));
    return { changes, replaces, deleteBeforeReplace: replaces.length > 0 && olds[CREATE_BEFORE_DELETE] !== true };
  }

  async create(subject: Subject, inputs: Properties, { preview, signal }: Attempt): Promise<Omit<Stored, "inputs">> {
    const type = resourceType(subject.type);
    if (preview) return { id: "", outputs: previewOutputs(type, inputs) };
    const values: Properties = { ...inputs, subscriptionId: this.required("subscriptionId") };
    const id = type.path.replace(/\{(\w+)\}/g, (_, name: string) => String(values[name])).replace(/^\/+/, "/");
    if (await this.arm.get(id, type.apiVersion)) throw new Error(`cannot create already existing resource '${id}'`);
    return { id, outputs: await this.put(type, id, inputs, undefined, signal) };
  }

  async read(subject: Subject, { id, inputs, outputs: oldOutputs }: Stored): Promise<Stored | undefined> {
    const type = resourceType(subject.type);
    const live = await this.arm.get(id, type.apiVersion);
    if (!live) return undefined;
    const outputs = toOutputs(type, live);
    const isImport = Object.keys(inputs).length === 0;
    if (isImport) return { id, outputs, inputs: { ...inputsInId(type, id), ...toInputs(type, outputs) } };
    const managed = (all: Properties): Properties =>
      filterKeys(toInputs(type, all), (key) => !omittedLists(type, inputs).includes(key));
    return { id, outputs, inputs: applyDrift(inputs, managed(oldOutputs), managed(outputs)) as Properties };
  }

  async update(
    subject: Subject,
    { id }: Stored,
    inputs: Properties,
    { preview, signal }: Attempt,
  ): Promise<Properties> {
    const type = resourceType(subject.type);
    if (preview) return previewOutputs(type, inputs);
    const live = omittedLists(type, inputs).length > 0 ? await this.arm.get(id, type.apiVersion) : undefined;
    return this.put(type, id, inputs, live, signal);
  }

  async delete(subject: Subject, { id }: Stored, signal: AbortSignal): Promise<void> {
    await this.arm.delete(id, resourceType(subject.type).apiVersion, signal);
  }

  async invoke(token: string): Promise<Properties> {
    if (token !== "azure-native:authorization:getClientConfig") {
      throw new Error(`The sandbox's azure-native provider has no function ${token}.`);
    }
    const claims = Buffer.from((await this.arm.token()).split(".")[1] ?? "", "base64url").toString();
    return {
      clientId: this.required("clientId"),
      objectId: (JSON.parse(claims) as { oid: string }).oid,
      subscriptionId: this.required("subscriptionId"),
      tenantId: this.required("tenantId"),
    };
  }

  private async put(
    type: ResourceType,
    id: string,
    inputs: Properties,
    live: Properties | undefined,
    signal: AbortSignal,
  ): Promise<Properties> {
    const body = toBody(type, inputs);
    const liveProperties = (live?.properties ?? {}) as Properties;
    for (const list of omittedLists(type, inputs)) (body.properties as Properties)[list] = liveProperties[list] ?? [];
    const acceptance = await this.arm.put(id, type.apiVersion, body, signal);
    const outputs = async (): Promise<Properties> => toOutputs(type, (await this.arm.get(id, type.apiVersion)) ?? {});
    try {
      await this.arm.completion(acceptance, signal);
      return await outputs();
    } catch (error) {
      throw new PartialFailure((error as Error).message, id, await outputs().catch(() => ({})));
    }
  }

  private async defaultLocation({ resourceGroupName }: Properties): Promise<unknown> {
    const configured = this.setting("location");
    if (configured || typeof resourceGroupName !== "string" || resourceGroupName === UNKNOWN) return configured;
    const id = `/subscriptions/${this.required("subscriptionId")}/resourceGroups/${resourceGroupName}`;
    return (await this.arm.get(id, resourceType("resources:ResourceGroup").apiVersion))?.location;
  }

  private get arm(): ArmClient {
    return (this.client ??= new ArmClient(this.transport, {
      tenantId: this.required("tenantId"),
      clientId: this.required("clientId"),
      clientSecret: this.required("clientSecret"),
    }));
  }

  /** The provider's config beats the environment. */
  private setting(name: string): string | undefined {
    const configured = this.config[name];
    return typeof configured === "string" && configured !== "" ? configured : this.environment[variableFor(name)];
  }

  private required(name: string): string {
    const value = this.setting(name);
    if (!value) throw new Error(`Set azure-native:${name} or ${variableFor(name)}.`);
    return value;
  }
}

function variableFor(setting: string): string {
  return `ARM_${setting.replace(/[A-Z]/g, "_$&").toUpperCase()}`;
}

function defaultName(type: ResourceType, { name }: Subject, olds: Properties, news: Properties): Properties {
  const key = nameInput(type);
  if (news[key] !== undefined) return {};
  if (olds[key] !== undefined) return filterKeys(olds, (each) => each === key || each === CREATE_BEFORE_DELETE);
  if (type.autoName === "copy") return { [key]: name };
  const random = type.autoName === "uuid" ? randomUUID() : name + randomBytes(4).toString("hex");
  return { [key]: random, [CREATE_BEFORE_DELETE]: true };
}

/** Azure ignores the spelling of a region and the case of a group. */
function comparable(inputs: Properties): Properties {
  return mapValues(
    filterKeys(inputs, (key) => key !== CREATE_BEFORE_DELETE),
    (value, key) =>
      typeof value === "string" && ["location", "resourceGroupName"].includes(key)
        ? value.replaceAll(" ", "").toLowerCase()
        : value,
  );
}

function omittedLists(type: ResourceType, inputs: Properties): string[] {
  return (type.keptLists ?? []).filter((list) => inputs[list] === undefined);
}

/** Outputs that are left out are unknown. So are nested objects, to which Azure adds fields. */
function previewOutputs(type: ResourceType, inputs: Properties): Properties {
  const isNested = (key: string): boolean => key !== "tags" && [inputs[key]].flat().some(isObject);
  const echoed = filterKeys(inputs, (key) => type.inputs.includes(key) && !isNested(key));
  return { ...echoed, name: inputs[nameInput(type)], azureApiVersion: type.apiVersion };
}

function inputsInId(type: ResourceType, id: string): Properties {
  const pattern = new RegExp(`^${type.path.replace("/{scope}", "{scope}").replace(/\{(\w+)\}/g, "(?<$1>.+)")}$`, "i");
  const values = filterKeys(pattern.exec(id)?.groups ?? {}, (key) => key !== "subscriptionId");
  return { ...values, azureApiVersion: type.apiVersion };
}
