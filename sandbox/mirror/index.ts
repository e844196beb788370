import { mkdir } from "node:fs/promises";
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { Layout } from "../support/layout";
import { messageOf } from "../support/log";
import type { Site } from "../support/site";
import type { Toolchain } from "../toolchain";
import { CHART_HOSTS, findChartFile } from "./charts";
import { DOWNLOAD_HOSTS, Downloads } from "./downloads";
import { baseLayer } from "./images";
import { assemblePrograms } from "./programs";
import { Registry, REGISTRY_HOSTS } from "./registry";

interface Answer {
  readonly status: number;
  readonly body: string | Buffer;
  readonly headers?: OutgoingHttpHeaders;
}

/** A company's own mirrors: the first has every file under its host's name, and the second is registry.k8s.io. */
const [FILE_MIRROR, REGISTRY_MIRROR] = ["mirror.example.com", "registry.example.com"];

/** This has the images of registry.k8s.io, and Docker Hub's below `library`, for whoever has the password. */
export const PRIVATE_REGISTRY = {
  host: "private.example.com",
  username: "robot",
  password: 'sandbox-registry-password "with" $odd\\letters',
};

export const MIRRORED_HOSTS = [
  ...DOWNLOAD_HOSTS,
  ...REGISTRY_HOSTS,
  ...CHART_HOSTS,
  FILE_MIRROR,
  REGISTRY_MIRROR,
  PRIVATE_REGISTRY.host,
];

/** Answers for the hosts that machines download programs and images from. */
export async function startMirror(layout: Layout, toolchain: Toolchain): Promise<Site> {
  await assemblePrograms(layout, toolchain);
  const workFolder = layout.path("mirror");
  await mkdir(workFolder);
  const versions = { kubernetes: Object.keys(toolchain.kubernetesFolders), etcd: toolchain.etcdFolders };
  const downloads = new Downloads(versions.kubernetes, workFolder);
  const registry = new Registry(versions, await baseLayer(toolchain.baseImage), workFolder);

  async function answer(request: IncomingMessage): Promise<Answer> {
    if (request.method !== "GET" && request.method !== "HEAD") return { status: 405, body: "The mirror is read-only." };
    const { host, username, password } = PRIVATE_REGISTRY;
    if (request.headers.host === host && request.headers.authorization !== `Basic ${btoa(`${username}:${password}`)}`)
      return { status: 401, body: "Unauthorized", headers: { "www-authenticate": `Basic realm="${host}"` } };
    const asked = `https://${request.headers.host}${request.url}`
      .replace(`//${host}/v2/library/`, "//registry-1.docker.io/v2/library/")
      .replace(`//${host}/`, "//registry.k8s.io/");
    const { hostname, pathname } = new URL(
      asked.replace(`//${FILE_MIRROR}/`, "//").replace(`//${REGISTRY_MIRROR}/`, "//registry.k8s.io/"),
    );
    if (REGISTRY_HOSTS.includes(hostname)) {
      const found = await registry.find(hostname, pathname);
      const headers = { "content-type": found?.mediaType, "docker-content-digest": found?.digest };
      if (found) return { status: 200, body: found.content, headers };
    } else {
      const body =
        (await downloads.find(hostname + pathname)) ?? (await findChartFile(hostname + pathname, workFolder));
      if (body) return { status: 200, body };
    }
    console.error(`The mirror has no ${hostname}${pathname}`);
    return { status: 404, body: "Not Found" };
  }

  return {
    servesHost: (host) => MIRRORED_HOSTS.includes(host),
    handleHttps(request, response) {
      answer(request).then(
        (found) => send(response, found),
        (error: unknown) => send(response, { status: 500, body: messageOf(error) }),
      );
    },
  };
}

function send(response: ServerResponse, { status, body, headers }: Answer): void {
  response.writeHead(status, { ...headers, "content-length": Buffer.byteLength(body) }).end(body);
}
