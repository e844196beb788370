// Outbound connectivity for machines behind a firewall: the proxy, mirrors and trusted CAs.
import type { ClusterSpec } from "../spec/cluster-spec";
import { quoted, step, writeFile } from "./script";

/** systemd units read the proxy's variables from this file. It is empty if there is no proxy. */
export const PROXY_FILE = "/etc/baton/proxy.env";
export const REGISTRY_FOLDER = "/etc/containerd/certs.d";

export const METADATA_ADDRESS = "169.254.169.254";
/** Where the guest agent fetches an extension's protected settings. */
export const AGENT_SERVER = "168.63.129.16";

/** What a boot script needs to know about the cluster. */
export interface Setting {
  readonly spec: ClusterSpec;
  readonly apiAddress: string;
  readonly subnetPrefix: string;
}

export function proxyVariables({ spec, apiAddress, subnetPrefix }: Setting): Record<string, string> {
  const { httpsProxy, noProxy = [] } = spec.downloads ?? {};
  const own = [apiAddress, subnetPrefix, spec.network.podCidr, spec.network.serviceCidr, ".svc", ".cluster.local"];
  const direct = ["localhost", "127.0.0.1", METADATA_ADDRESS, AGENT_SERVER, ...own, ...noProxy];
  return httpsProxy ? { HTTPS_PROXY: httpsProxy, NO_PROXY: direct.join(",") } : {};
}

/** kubeadm hands these on to the control plane. */
export function exportProxy(setting: Setting): string[] {
  return Object.entries(proxyVariables(setting)).map(([name, value]) => `export ${name}=${quoted(value)}`);
}

export function egressStep(setting: Setting): string {
  const { trustedCas, registryMirrors = {} } = setting.spec.downloads ?? {};
  const variables = Object.entries(proxyVariables(setting)).map(([name, value]) => `${name}=${value}\n`);
  const authorities = "/usr/local/share/ca-certificates/baton.crt";
  return step(
    "configure outbound connectivity",
    writeFile(PROXY_FILE, variables.join("")),
    ...exportProxy(setting),
    ...(trustedCas
      ? [writeFile(authorities, trustedCas), `chmod 644 ${authorities}`, "update-ca-certificates >/dev/null"]
      : []),
    ...Object.entries(registryMirrors).map(([host, mirror]) =>
      writeFile(`${REGISTRY_FOLDER}/${host}/hosts.toml`, mirrorSettings(mirror)),
    ),
  );
}

// The mirror is set as the server, so that containerd never falls back on the registry. If it has a path, that path is
// the root of the registry API.
function mirrorSettings(mirror: string): string {
  const settings = `capabilities = ["pull", "resolve"]\noverride_path = ${new URL(mirror).pathname !== "/"}\n`;
  // An older containerd drops a file that has no host, and goes to the registry.
  return `server = "${mirror}"\n${settings}\n[host."${mirror}"]\n${settings}`;
}
