// The files and images that an update's new machines and addons will fetch.
import { architectureOfSize } from "../azure/node-image";
import {
  kubernetesFile,
  kubernetesPrograms,
  type MachineFile,
  onMirror,
  RUNTIME_FILES,
  versionOfProgram,
} from "../boot/downloads";
import { STATIC_PODS } from "../kubernetes/static-pods";
import { addonImages, etcdImageTag, KUBERNETES_REGISTRY, pauseImage } from "../kubernetes/images";
import { type Component, defaultVersionOf, RUNTIME_COMPONENTS } from "../kubernetes/node-profiles";
import { releaseOf } from "../kubernetes/releases";
import { addonImagesOf, addonsVersionOf, runsKubeProxy } from "../spec/built-in-addons";
import { binaryVersionOf, type ClusterSpec, type MachineSpec, pathOfKey, versionOf } from "../spec/cluster-spec";
import { buildsMachines, type Change, growingGroupsOf } from "../update/machine-changes";

export interface Download {
  readonly name: string;
  readonly version: string;
  /** The key that can set another version. */
  readonly path?: string;
  /** Where a registry lists the versions that exist. */
  readonly tagsUrl?: string;
  /** Baton's own choice, which may exist where the stack file's does not. */
  readonly defaultVersion?: string;
  urlsOf(version: string): string[];
}

export interface CheckedDownload {
  readonly download: Download;
  /** The first URL that is not found. */
  readonly missing?: string;
  /** A version whose URLs are all found. */
  readonly instead?: string;
}

const CONTROL_PLANE_IMAGES = STATIC_PODS.filter((name) => name !== "etcd");

export function downloadsOf(change: Change): Download[] {
  const { spec, observation } = change;
  const ofMachines = growingGroupsOf(change).flatMap((group) =>
    machineDownloads(
      spec,
      group.wanted,
      pathOfKey({ ...group, machine: group.wanted }, "kubernetesVersion"),
      group === change.controlPlane,
    ),
  );
  const changes = Object.entries(addonImagesOf(spec)).some(
    ([name, image]) => observation?.addons[name]?.image !== image,
  );
  const onTheWay = (change.isWaiting ? [] : change.stages.slice(0, -1)).flatMap(({ spec: stage }) => [
    ...addonDownloads(stage, "baton:upgradePath"),
    ...machineDownloads(stage, stage.controlPlane, "baton:upgradePath", true),
  ]);
  const path = pathOfKey({ path: "baton:controlPlane", machine: spec.controlPlane }, "kubernetesVersion");
  const all = [...onTheWay, ...ofMachines, ...(changes || buildsMachines(change) ? addonDownloads(spec, path) : [])];
  return [...new Map(all.map((download) => [download.urlsOf(download.version).join(), download])).values()];
}

function machineDownloads(spec: ClusterSpec, machine: MachineSpec, path: string, isMaster: boolean): Download[] {
  const { kubernetesVersion } = machine;
  const urlsOfFile = ({ url, checksums }: MachineFile): string[] =>
    [url, checksums].map((each) =>
      onMirror(each, spec.downloads?.fileMirror).replaceAll("{arch}", architectureOfSize(machine.vmSize)),
    );
  const images = (isMaster ? CONTROL_PLANE_IMAGES : []).map((name) => `${KUBERNETES_REGISTRY}/${name}`);
  const binaryVersion = binaryVersionOf(machine);
  const kubernetes = [...new Set([kubernetesVersion, binaryVersion])].map((own): Download => {
    const programs = kubernetesPrograms(isMaster).filter((program) => versionOfProgram(program, machine) === own);
    return {
      name: "Kubernetes",
      version: own,
      path: own === kubernetesVersion ? path : "baton:kubernetesVersion",
      tagsUrl: tagsUrlOf(spec, `${KUBERNETES_REGISTRY}/kube-proxy`),
      urlsOf: (version) => [
        ...programs.flatMap((program) => urlsOfFile(kubernetesFile(program, version))),
        ...(own === binaryVersion ? images : []).map((image) => manifestUrlOf(spec, `${image}:v${version}`)),
      ],
    };
  });
  const runtime = RUNTIME_COMPONENTS.map((component) => ({
    ...pinOf(component, spec, machine),
    urlsOf: (version: string) => urlsOfFile(RUNTIME_FILES[component](version)),
  }));
  const pause = pauseImage(kubernetesVersion);
  const etcd = (version: string): string[] => [`${KUBERNETES_REGISTRY}/etcd:${etcdImageTag(version)}`];
  return [
    ...kubernetes,
    ...runtime,
    imageDownload(spec, { name: "pause", version: releaseOf(kubernetesVersion).pause }, () => [pause]),
    ...(isMaster ? [imageDownload(spec, pinOf("etcd", spec), etcd)] : []),
  ];
}

function addonDownloads(spec: ClusterSpec, path: string): Download[] {
  const kubernetesVersion = addonsVersionOf(spec);
  const proxy = { name: "Kubernetes", version: kubernetesVersion, path };
  return [
    ...(runsKubeProxy(spec) ? [imageDownload(spec, proxy, (version) => [addonImages(version)["kube-proxy"]])] : []),
    imageDownload(spec, pinOf("coreDns", spec), (coreDns) => [addonImages(kubernetesVersion, { coreDns }).coredns]),
    imageDownload(spec, pinOf("cloudProvider", spec), (cloudProvider) => {
      const images = addonImages(kubernetesVersion, { cloudProvider });
      return [images["cloud-controller-manager"], images["cloud-node-manager"]];
    }),
  ];
}

type Pin = Omit<Download, "urlsOf">;

function pinOf(component: Component, spec: ClusterSpec, machine: MachineSpec = spec.controlPlane): Pin {
  return {
    name: component,
    version: versionOf(component, spec, machine),
    path: `baton:componentVersions.${component}`,
    defaultVersion: defaultVersionOf(component, releaseOf(machine.kubernetesVersion), spec.nodeProfile),
  };
}

function imageDownload(spec: ClusterSpec, pin: Pin, imagesOf: (version: string) => string[]): Download {
  const [first = ""] = imagesOf(pin.version);
  return {
    ...pin,
    tagsUrl: pin.path && tagsUrlOf(spec, first.slice(0, first.lastIndexOf(":"))),
    urlsOf: (version) => imagesOf(version).map((image) => manifestUrlOf(spec, image)),
  };
}

function manifestUrlOf(spec: ClusterSpec, image: string): string {
  const colon = image.lastIndexOf(":");
  return `${repositoryUrlOf(spec, image.slice(0, colon))}/manifests/${image.slice(colon + 1)}`;
}

function tagsUrlOf(spec: ClusterSpec, repository: string): string {
  return `${repositoryUrlOf(spec, repository)}/tags/list`;
}

// A mirror's path, if it has one, is the root of the registry API.
function repositoryUrlOf({ downloads }: ClusterSpec, repository: string): string {
  const [host = "", ...name] = repository.split("/");
  const server = downloads?.registryMirrors?.[host] ?? `https://${host}`;
  return `${server}${new URL(server).pathname === "/" ? "/v2" : ""}/${name.join("/")}`;
}
