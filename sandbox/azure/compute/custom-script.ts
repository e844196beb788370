import { gunzipSync } from "node:zlib";
import { z } from "zod";
import { ArmError } from "../arm/errors";
import { itemEnvelope, properties } from "../arm/schema";
import { outputTail, type Computer } from "./computer";

const TIME_LIMIT_MS = 90 * 60_000;

const source = z.strictObject({ script: z.base64().max(256 * 1024), commandToExecute: z.string() }).partial();

export const customScriptSchema = z.strictObject({
  ...itemEnvelope,
  properties: properties({
    publisher: z.literal("Microsoft.Azure.Extensions"),
    type: z.literal("CustomScript"),
    typeHandlerVersion: z.enum(["2.0", "2.1"]),
    autoUpgradeMinorVersion: z.boolean().optional(),
    enableAutomaticUpgrade: z.literal(false).optional(),
    forceUpdateTag: z.string().optional(),
    suppressFailures: z.boolean().optional(),
    settings: source.extend({ timestamp: z.int().optional(), skipDos2Unix: z.boolean().optional() }).optional(),
    protectedSettings: source.optional(),
  }),
});
export type CustomScript = z.infer<typeof customScriptSchema>;

export interface ExtensionStatus {
  readonly code: string;
  readonly level: "Info" | "Error";
  readonly message: string;
}

export async function runCustomScript(computer: Computer, extension: CustomScript): Promise<ExtensionStatus> {
  try {
    const options = { environment: {}, signal: AbortSignal.timeout(TIME_LIMIT_MS) };
    const { exitCode, stdout, stderr } = await computer.runAsAgent(scriptOf(extension), options);
    const output = `\n[stdout]\n${outputTail(stdout)}\n[stderr]\n${outputTail(stderr)}`;
    if (exitCode === 0)
      return { code: "ProvisioningState/succeeded", level: "Info", message: `Enable succeeded: ${output}` };
    return failed(`failed to execute command: command terminated with exit status=${exitCode}${output}`);
  } catch (error) {
    return failed(String(error));
  }
}

export function extensionError({ name }: CustomScript, { message }: ExtensionStatus): ArmError {
  const summary = `VM has reported a failure when processing extension '${name}'.`;
  return new ArmError(500, "VMExtensionProvisioningError", `${summary} Error message: "${message}"`);
}

function failed(reason: string): ExtensionStatus {
  return { code: "ProvisioningState/failed/0", level: "Error", message: `Enable failed: ${reason}` };
}

/** The handler on the machine checks its settings, so a mistake in them shows only once an instance boots. */
function scriptOf({ properties: { settings, protectedSettings } }: CustomScript): string {
  const scripts = [settings?.script, protectedSettings?.script].flatMap((script) => (script ? decode(script) : []));
  const commands = [settings?.commandToExecute, protectedSettings?.commandToExecute].flatMap((each) => each ?? []);
  const [only, ...others] = [...scripts, ...commands];
  if (only === undefined || others.length > 0) throw new Error("give exactly one 'script' or 'commandToExecute'");
  return settings?.skipDos2Unix ? only : only.replaceAll("\r\n", "\n");
}

function decode(script: string): string {
  const bytes = Buffer.from(script, "base64");
  const isGzip = bytes[0] === 0x1f && bytes[1] === 0x8b;
  return (isGzip ? gunzipSync(bytes) : bytes).toString();
}
