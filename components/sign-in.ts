// What the program must know of the azure-native provider's sign-in, which the provider does not tell.
import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import { type CloudName, cloudNamed, CLOUDS } from "../model/azure/clouds";
import { methodOf, PROVIDER_KEYS, type SignIn, signInFrom } from "../model/config/sign-in";
import { quote } from "../model/util/finding";
import { describeDuration, MINUTE } from "../model/util/time";
import { valueOf } from "./outputs";
import { refuse } from "./refuse";

const AZ_LIMIT = 2 * MINUTE;

/** A provider that the program declares. Undefined stands for the default one. */
type OwnProvider = pulumi.ProviderResource | undefined;

const SETTINGS = [...PROVIDER_KEYS, "auxiliaryTenantIds", "environment", "metadataHost"] as const;

/** Each is text, as the engine holds it. A provider that the program declares inherits none of the stack's config. */
export async function providersSettings(
  provider: OwnProvider,
): Promise<Partial<Record<(typeof SETTINGS)[number], string>>> {
  const outputs = provider as Record<string, pulumi.Output<string> | undefined> | undefined;
  const entries = SETTINGS.map(async (key) => [
    key,
    outputs ? await valueOf(pulumi.output(outputs[key])) : pulumi.runtime.getConfig(`azure-native:${key}`),
  ]);
  return Object.fromEntries(await Promise.all(entries));
}

/** The cloud that is configured. Without one the provider takes the Azure CLI's, if it signs in with that. */
export async function providersCloud(provider: OwnProvider): Promise<CloudName> {
  const settings = await providersSettings(provider);
  const signIn = signInFrom(settings, process.env);
  const { ARM_ENVIRONMENT, AZURE_ENVIRONMENT, ARM_METADATA_HOSTNAME } = process.env;
  const typed =
    settings.metadataHost ||
    ARM_METADATA_HOSTNAME ||
    settings.environment ||
    ARM_ENVIRONMENT ||
    AZURE_ENVIRONMENT ||
    (methodOf(signIn) === "azure-cli" ? await cloudOfAzureCli(signIn) : "public");
  const byHost = Object.entries(CLOUDS).find(([, { resourceManager }]) =>
    resourceManager.endsWith(`/${typed.replace(/^.*\/\/|\/$/g, "")}`),
  );
  return (
    cloudNamed(byHost?.[0] ?? typed) ??
    refuse(
      `invalid-value: The provider's cloud is ${quote(typed)}, but Baton knows ` +
        `${Object.keys(CLOUDS).join(", ")}. Set azure-native:environment to one of those.`,
    )
  );
}

async function cloudOfAzureCli({ subscriptionId }: SignIn): Promise<string> {
  const args = ["account", "show", "--output=json", ...(subscriptionId ? [`--subscription=${subscriptionId}`] : [])];
  try {
    const { stdout } = await promisify(execFile)("az", args, { timeout: AZ_LIMIT, killSignal: "SIGKILL" });
    return (JSON.parse(stdout) as { environmentName: string }).environmentName;
  } catch (thrown) {
    const { killed, stderr, message } = thrown as Error & { killed?: boolean; stderr?: string };
    const cause = killed ? `it did not end within ${describeDuration(AZ_LIMIT)}` : stderr?.trim() || message;
    return refuse(
      `sign-in: The provider signs in with the Azure CLI and takes its cloud, but az account show failed: ${cause}\n` +
        "Run az login, or set azure-native:environment. Nothing was changed.",
    );
  }
}

/** The OIDC token that the provider holds for the whole update. Empty if it asks for new ones, or uses none. */
export async function providersFixedToken(provider: OwnProvider): Promise<string> {
  const signIn = signInFrom(await providersSettings(provider), process.env);
  if (methodOf(signIn) !== "oidc") return "";
  const { oidcToken, oidcTokenFilePath } = signIn;
  // The provider reports a file that it cannot read.
  return oidcToken ?? (oidcTokenFilePath ? readFile(oidcTokenFilePath, "utf8").catch(() => "") : "");
}
