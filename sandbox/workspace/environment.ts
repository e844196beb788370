import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, link, mkdir, symlink, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import semver from "semver";
import type { Layout } from "../support/layout";
import { cacheHome, compiledFile, dataFile } from "../support/paths";
import { searchPath, shellQuote } from "../support/processes";
import type { Toolchain } from "../toolchain";
import { installedPlugin } from "../toolchain/installed";
import { PLUGIN_VERSIONS } from "../toolchain/recipes";

// What a command finds in the sandbox: programs, Pulumi's plugins and variables.

export type Variables = Readonly<Record<string, string>>;

/** The user's own sign-ins, clusters and proxies, none of which may reach into the sandbox. */
const FOREIGN_VARIABLE =
  /^(AZURE_|ARM_|PULUMI_|MSI_|IDENTITY_|IMDS_|KUBERNETES_|HELM_|ACTIONS_ID_TOKEN_|KUBECONFIG$|(HTTPS?|ALL|NO|GRPC)_PROXY$|SSL_CERT_DIR$)/i;

/** Gives the variables that lead a command to what it has put in place. */
export async function prepareEnvironment(layout: Layout, toolchain: Toolchain): Promise<Variables> {
  await installPrograms(layout, toolchain);
  await installPlugins(layout, toolchain);
  await mkdir(layout.path("state"));
  return {
    PATH: layout.path("bin"),
    PULUMI_HOME: layout.path("pulumi"),
    PULUMI_BACKEND_URL: pathToFileURL(layout.path("state")).href,
    PULUMI_CONFIG_PASSPHRASE: randomBytes(24).toString("hex"),
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    NODE_EXTRA_CA_CERTS: layout.caFile,
    SSL_CERT_FILE: layout.caFile,
    CURL_CA_BUNDLE: layout.caFile,
    NODE_COMPILE_CACHE: join(cacheHome(), "node-compile-cache"),
    KUBECACHEDIR: layout.path("kube-cache"),
    ...Object.fromEntries(["CACHE", "CONFIG", "DATA"].map((kind) => [`HELM_${kind}_HOME`, layout.path("helm")])),
    AZURE_CONFIG_DIR: layout.path("azure-cli"),
  };
}

/** The sandbox's PATH goes before the user's; its other variables replace the user's. */
export function commandEnvironment(sandbox: Variables, user: NodeJS.ProcessEnv = process.env): NodeJS.ProcessEnv {
  const harmless = Object.entries(user).filter(([name]) => !FOREIGN_VARIABLE.test(name));
  return { ...Object.fromEntries(harmless), ...sandbox, PATH: [sandbox.PATH, searchPath()].join(delimiter) };
}

async function installPrograms(layout: Layout, { node, pulumiFolder, kubernetesFolders }: Toolchain): Promise<void> {
  const bin = (name: string): string => layout.path("bin", name);
  const [newest = ""] = semver.rsort(Object.keys(kubernetesFolders));
  const kubectl = join(kubernetesFolders[newest] ?? "", "kubectl");
  const stacks = layout.path("state", ".pulumi", "stacks");

  await writeLauncher(bin("baton"), [node, compiledFile("cli/main.js")]);
  await writeLauncher(bin("kubectl"), [dataFile("workspace/kubectl.sh"), kubectl, stacks, layout.path("kubeconfig")]);
  await symlink(node, bin("node"));
  if (existsSync(join(pulumiFolder, "pulumi-language-nodejs"))) {
    await writeLauncher(bin("pulumi"), [join(pulumiFolder, "pulumi")]);
    return;
  }
  // Pulumi looks for a language host beside its own file, and follows a symbolic link to find where that is.
  await link(join(pulumiFolder, "pulumi"), bin("pulumi")).catch(() =>
    copyFile(join(pulumiFolder, "pulumi"), bin("pulumi")),
  );
  await writeLauncher(bin("pulumi-language-nodejs"), [node, compiledFile("sandbox/plugins/language-host.js")]);
}

async function installPlugins(layout: Layout, { node, kubernetesProvider }: Toolchain): Promise<void> {
  const officialCommand = installedPlugin("command");
  const commands = {
    "azure-native": [node, compiledFile("sandbox/plugins/azure-native-provider.js")],
    command: officialCommand
      ? [join(officialCommand, "pulumi-resource-command")]
      : [node, compiledFile("sandbox/plugins/command-provider.js")],
    kubernetes: [kubernetesProvider],
  };
  for (const name of Object.keys(commands) as (keyof typeof commands)[]) {
    const folder = layout.path("pulumi", "plugins", `resource-${name}-v${PLUGIN_VERSIONS[name]}`);
    await writeLauncher(join(folder, `pulumi-resource-${name}`), commands[name]);
  }
}

async function writeLauncher(file: string, argv: readonly string[]): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, `#!/bin/sh\nexec ${argv.map(shellQuote).join(" ")} "$@"\n`, { mode: 0o755 });
}
