import { type ProfileName, profileNamed } from "../kubernetes/node-profiles";

export type ImageReference =
  | { readonly publisher: string; readonly offer: string; readonly sku: string; readonly version: string }
  | { readonly id: string }
  | { readonly communityGalleryImageId: string }
  | { readonly sharedGalleryImageId: string };

const URN = /^([\w.-]+):([\w.-]+):([\w.-]+):([\w.]+)$/;
const IMAGE = String.raw`[\w.-]+/images/[\w.-]+(/versions/[\w.]+)?$`;
const OWN_GALLERY = new RegExp(
  String.raw`^/subscriptions/[0-9a-f-]{36}/resourceGroups/[\w.()-]+/providers/Microsoft\.Compute/galleries/${IMAGE}`,
  "i",
);
const COMMUNITY_GALLERY = new RegExp(`^/CommunityGalleries/${IMAGE}`, "i");
const SHARED_GALLERY = new RegExp(`^/SharedGalleries/${IMAGE}`, "i");

export function imageReferenceOf(nodeImage: string): ImageReference | undefined {
  const [, publisher, offer, sku, version] = URN.exec(nodeImage) ?? [];
  if (publisher && offer && sku && version) return { publisher, offer, sku, version };
  if (OWN_GALLERY.test(nodeImage)) return { id: nodeImage };
  if (COMMUNITY_GALLERY.test(nodeImage)) return { communityGalleryImageId: nodeImage };
  if (SHARED_GALLERY.test(nodeImage)) return { sharedGalleryImageId: nodeImage };
  return undefined;
}

/** True for `latest`, and for a gallery image without a version, which means the same. */
export function isFloating(nodeImage: string): boolean {
  return !/(:|\/versions\/)\d+\.\d+\.\d+$/i.test(nodeImage);
}

/** The same marketplace image at the newest of these versions. Undefined if there is none, and for a gallery's image. */
export function newestImageAmong(nodeImage: string, versions: readonly string[]): string | undefined {
  const [newest] = versions.toSorted((a, b) => b.localeCompare(a, "en", { numeric: true }));
  return newest && URN.test(nodeImage) ? nodeImage.replace(/[^:]+$/, newest) : undefined;
}

/** As a Node's label has it. */
export type Architecture = "amd64" | "arm64";

/** Azure puts a "p" among the features of a size with an Arm processor, as in Standard_D4pds_v5. */
export function architectureOfSize(vmSize: string): Architecture {
  return /^Standard_[A-Z]+[\d-]+[a-z]*p/i.test(vmSize) ? "arm64" : "amd64";
}

/** Undefined if the name does not say. Canonical names every Arm image so, but other publishers need not. */
export function architectureOfImage(nodeImage: string): Architecture | undefined {
  if (!URN.test(nodeImage)) return undefined;
  if (/arm64|aarch64/i.test(nodeImage)) return "arm64";
  return /^canonical:/i.test(nodeImage) ? "amd64" : undefined;
}

/** Canonical publishes each version of Ubuntu Server for both. Any other image is returned as it is. */
export function imageFor(architecture: Architecture, nodeImage: string): string {
  const sku = architecture === "arm64" ? "server-arm64" : "server";
  return nodeImage.replace(/^(canonical:ubuntu-[\w-]+:)server(-arm64)?:/i, `$1${sku}:`);
}

/** Premium disks attach only to sizes with an "s" among their features, such as D4ds_v5 or the older DS2_v2. */
export function osDiskTypeFor(vmSize: string): string {
  return /^Standard_([A-Z]S\d|[A-Z]+[\d-]+[a-z]*s)/i.test(vmSize) ? "Premium_LRS" : "StandardSSD_LRS";
}

/** The image of a machine whose stack file names none. */
export function defaultImageOf(name: ProfileName | undefined, vmSize: string): string {
  return imageFor(architectureOfSize(vmSize), profileNamed(name).nodeImage);
}
