// The marketplace. Every machine boots the sandbox's own image, whichever of these it names.
import type { z } from "zod";
import { ArmError, badRequest } from "../arm/errors";
import { sameId } from "../arm/ids";
import type { Faults } from "../faults";
import type { Reply } from "../http";
import type { imageReference } from "./profiles";
import type { Size } from "./sizes";

const PLANS = ["Canonical:ubuntu-24_04-lts:server", "Canonical:ubuntu-24_04-lts:server-arm64"];
const BUILD_DATES = ["2026-06-06", "2026-07-01", "2026-11-17"].map((day) => Date.parse(day));
const DAY_MS = 24 * 3600_000;
/** Canonical withdraws a version once it is both this old and behind this many newer ones. */
const RETAINED = { ms: 183 * DAY_MS, count: 20 };
const PATH = /\/locations\/([^/]+)\/publishers\/([^/]+)\/artifacttypes\/vmimage\/offers\/([^/]+)\/skus\/([^/]+)/i;

/** Whether the marketplace has that URN while no fault is injected. */
export function isPublished(urn: string): boolean {
  return PLANS.some((plan) => BUILD_DATES.some((date) => sameId(`${plan}:${versionOf(date)}`, urn)));
}

/** A plan's versions, or one of them. */
export function serveImages(faults: Faults, path: string, version: string | undefined): Reply {
  const [, location, ...names] = PATH.exec(path) ?? [];
  const plan = names.join(":");
  if (!PLANS.some((each) => sameId(each, plan)))
    throw new ArmError(404, "NotFound", "Artifact: VMImage was not found.");
  if (version === undefined)
    return { status: 200, body: versionsOf(faults).offered.map((name) => ({ id: `${path}/${name}`, name, location })) };
  requireVersion(faults, plan, version, "NotFound");
  return {
    status: 200,
    body: { id: path, name: version, location, properties: { architecture: architectureOf(plan) } },
  };
}

/** For each new machine, also one that an existing scale set adds. */
export function requireImage(faults: Faults, image: z.infer<typeof imageReference>, size: Size): void {
  if (!("publisher" in image)) return;
  if (architectureOf(image.sku) !== size.architecture)
    throw badRequest(
      "BadRequest",
      `The size ${size.name} cannot boot an image whose architecture is not ${size.architecture}.`,
    );
  if (image.version === "latest") return;
  requireVersion(faults, `${image.publisher}:${image.offer}:${image.sku}`, image.version, "PlatformImageNotFound");
}

function architectureOf(plan: string): Size["architecture"] {
  return /arm64$/i.test(plan) ? "Arm64" : "x64";
}

function requireVersion(faults: Faults, plan: string, version: string, codeIfUnknown: string): void {
  const { offered, published } = versionsOf(faults);
  if (!PLANS.some((each) => sameId(each, plan)) || !published.includes(version))
    throw new ArmError(404, codeIfUnknown, `The platform image '${plan}:${version}' is not available.`);
  if (!offered.includes(version))
    throw new ArmError(404, "ImageVersionDeprecated", `The VM image ${plan}:${version} is deprecated.`);
}

// Ages count from the newest build and not from today, so that a test's result does not depend on the date.
function versionsOf({ newerImages }: Faults): Record<"published" | "offered", string[]> {
  const later = Array.from({ length: newerImages }, (_, index) => Math.max(...BUILD_DATES) + (index + 1) * 3 * DAY_MS);
  const dates = [...BUILD_DATES, ...later];
  const kept = dates.filter(
    (date, index) => dates.length - index <= RETAINED.count || Math.max(...dates) - date < RETAINED.ms,
  );
  return { published: dates.map(versionOf), offered: kept.map(versionOf) };
}

function versionOf(date: number): string {
  return `24.04.${new Date(date).toISOString().slice(0, 10).replaceAll("-", "")}0`;
}
