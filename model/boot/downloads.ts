import { releaseOf } from "../kubernetes/releases";
import type { MachineSpec } from "../spec/cluster-spec";
import { quoted, step } from "./script";

// curl backs off by itself and honours Retry-After. It does not retry a 404.
// A checksum file is a bare digest or a list of them, and runc's is wrapped in a PGP signature.
export const DOWNLOAD_FUNCTIONS = String.raw`case "$(uname -m)" in
  x86_64) arch=amd64 ;;
  aarch64) arch=arm64 ;;
  *) fail "Baton has no downloads for $(uname -m)." ;;
esac
downloads=$(mktemp -d)

fetch() {
  curl --fail --silent --show-error --location --proto '=https' --connect-timeout 20 --speed-limit 1000 --speed-time 60 \
    --retry 6 --retry-connrefused --retry-max-time 300 --output "$2" "$1" || fail "Could not download $1"
}

download() {
  local name expected
  name=$(basename "$1")
  fetch "$1" "$downloads/$name"
  fetch "$2" "$downloads/checksums"
  expected=$(awk -v name="$name" 'NF == 1 || $2 == name || $2 == "*" name { if (length($1) == 64 && $1 ~ /^[0-9a-f]+$/) print $1 }' "$downloads/checksums")
  [ "$(sha256sum <"$downloads/$name" | cut -d ' ' -f 1)" = "$expected" ] || fail "The checksum in $2 does not match $1"
}`;

const GITHUB = "https://github.com";

/** Returns a URL as one shell word, with the machine's architecture in place of `{arch}`. */
function urlWord(template: string): string {
  return template
    .split("{arch}")
    .map((part) => (part ? quoted(part) : ""))
    .join('"$arch"');
}

function downloaded(url: string): string {
  return `"$downloads"/${urlWord(url.slice(url.lastIndexOf("/") + 1))}`;
}

/** The steps that fetch and check the container runtime and the given Kubernetes programs. */
export function downloadSteps(machine: MachineSpec, programs: readonly string[], mirror: string | undefined): string[] {
  const download = (...urls: [file: string, checksums: string]): string =>
    `download ${urls.map((url) => urlWord(mirror ? url.replace("https:/", () => mirror) : url)).join(" ")}`;
  const { runc, cniPlugins } = releaseOf(machine.kubernetesVersion);
  const { containerdVersion, kubernetesVersion } = machine;
  const containerd = `${GITHUB}/containerd/containerd/releases/download/v${containerdVersion}/containerd-${containerdVersion}-linux-{arch}.tar.gz`;
  const runcRelease = `${GITHUB}/opencontainers/runc/releases/download/v${runc}`;
  const cni = `${GITHUB}/containernetworking/plugins/releases/download/v${cniPlugins}/cni-plugins-linux-{arch}-v${cniPlugins}.tgz`;
  return [
    step(
      "download containerd",
      download(containerd, `${containerd}.sha256sum`),
      `tar --no-same-owner -C /usr/local -xzf ${downloaded(containerd)}`,
    ),
    step(
      "download runc",
      download(`${runcRelease}/runc.{arch}`, `${runcRelease}/runc.sha256sum`),
      'install -D -m 755 "$downloads/runc.$arch" /usr/local/sbin/runc',
    ),
    step(
      "download the CNI plugins",
      download(cni, `${cni}.sha256`),
      "mkdir -p /opt/cni/bin",
      `tar --no-same-owner -C /opt/cni/bin -xzf ${downloaded(cni)}`,
    ),
    ...programs.map((program) => {
      const url = `https://dl.k8s.io/release/v${kubernetesVersion}/bin/linux/{arch}/${program}`;
      return step(
        `download ${program}`,
        download(url, `${url}.sha256`),
        `install -m 755 ${downloaded(url)} /usr/local/bin/`,
      );
    }),
    'rm -r "$downloads"',
  ];
}
