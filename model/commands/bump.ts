import type { StackFile } from "../config/stack-file";
import { findRelease, type Release, supportsContainerd } from "../kubernetes/releases";
import { isNewer, minorOf, nextMinorOf, reportedVersion } from "../kubernetes/versions";

const VERSION_KEY = "baton:kubernetesVersion";

export interface Change {
  readonly path: string;
  readonly from: string;
  readonly to: string;
}

export type Bump = { readonly text: string; readonly changes: readonly Change[] } | { readonly refusal: string };

/** The file's text with the next version pinned. Only the versions' own characters change, so comments and layout stay. */
export function bump(file: StackFile, step: "patch" | "minor"): Bump {
  const pinned = (path: string): string | undefined => reportedVersion(String(file.scalarAt(path)?.value));
  const from = pinned(VERSION_KEY);
  if (!from)
    return {
      refusal: `This file does not set ${VERSION_KEY}. Add the key to it, or edit the file that it inherits the key from.`,
    };
  const minor = step === "minor" ? nextMinorOf(from) : minorOf(from);
  const release = findRelease(minor);
  if (!release) return { refusal: `This release of Baton does not know Kubernetes ${minor}. Install a newer one.` };
  if (!isNewer(release.suggestedPatch, from)) return { text: file.text, changes: [] };

  const changes = [{ path: VERSION_KEY, from, to: release.suggestedPatch }, ...componentChanges(release, pinned)];
  const edits = changes
    .map(({ path, to }) => ({ to, range: file.scalarAt(path)?.range ?? [0, 0] }))
    .sort((a, b) => b.range[0] - a.range[0]);
  const text = edits.reduce(
    (whole, { to, range: [start, end] }) =>
      whole.slice(0, start) + whole.slice(start, end).replace(/\d+\.\d+\.\d+/, to) + whole.slice(end),
    file.text,
  );
  return { text, changes };
}

function componentChanges(release: Release, pinned: (path: string) => string | undefined): Change[] {
  const suits = {
    etcd: (version: string) => minorOf(version) === minorOf(release.etcd),
    containerd: (version: string) => supportsContainerd(release, version),
  };
  return (["etcd", "containerd"] as const).flatMap((component) => {
    const path = `baton:componentVersions.${component}`;
    const from = pinned(path);
    return from && !suits[component](from) ? [{ path, from, to: release[component] }] : [];
  });
}
