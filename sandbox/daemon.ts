import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { startAzure } from "./azure";
import type { ControlRequest } from "./azure/control";
import { SwitchableHardware } from "./hollow";
import type { HollowRequest } from "./hollow/event-log";
import { NamespaceHardware } from "./machines";
import { startMirror } from "./mirror";
import { startDns } from "./servers/dns";
import { serveIdentity, serveSites } from "./servers/https";
import { serveProxy } from "./servers/proxy";
import { serveControl } from "./support/control-socket";
import { Layout } from "./support/layout";
import type { Toolchain } from "./toolchain";

// The sandbox's one long-lived program. It runs in the router, in the sandbox's folder, until it is killed.

async function main(): Promise<void> {
  const layout = new Layout(process.cwd());
  const toolchain = JSON.parse(await readFile(layout.toolchainFile, "utf8")) as Toolchain;

  await mkdir(layout.path("azure"));
  await startDns();
  const hardware = new SwitchableHardware(new NamespaceHardware(layout, toolchain.baseImage));
  const [mirror, azure] = await Promise.all([
    startMirror(layout, toolchain),
    startAzure({
      hardware,
      folder: layout.path("azure"),
      azuriteCommand: [toolchain.node, toolchain.azuriteScript],
    }),
  ]);
  await serveSites(layout, [mirror, azure]);
  await serveIdentity((request, response) => azure.handleIdentity(request, response));
  await serveProxy();
  await serveControl(layout, async (received) => {
    const request = received as ControlRequest | HollowRequest;
    return request.kind === "hollow" ? hardware.control(request) : azure.control(request);
  });

  // `up` waits for this file, and must not read half of it.
  await writeFile(`${layout.signInFile}.new`, JSON.stringify(azure.environment));
  await rename(`${layout.signInFile}.new`, layout.signInFile);
}

main().catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
