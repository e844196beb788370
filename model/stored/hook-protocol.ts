// How the program calls hooks. Stacks store these command lines and variables, and old ones run against new code.
import type { CloudName } from "../azure/clouds";
import type { Attachments } from "../spec/attachments";
import type { ClusterShape, ClusterSpec } from "../spec/cluster-spec";
import type { ClusterAddress } from "../spec/names";
import type { DeclaredAddons } from "./declared-addons";
import type { Keyring } from "./keyring";
import type { Snapshot } from "./plan";

export type HookStep =
  | "pki"
  | "keyring"
  | "find"
  | "claim"
  | "check-destroy"
  | "teardown"
  | "observe"
  | "begin"
  | "preflight"
  | "generation"
  | "install"
  | "handover"
  | "retire"
  | "gate"
  | "rollout"
  | "settle"
  | "verify";

/**
 * `exec` is needed because the command provider signals only its shell. The package is named without a path, so that
 * every checkout stores the same command.
 */
export function hookCommand(step: HookStep): string {
  return `exec node -e "require('baton/cli').run(process.argv.slice(1))" hook ${step}`;
}

/** The progress lines of a hook's output that are warnings, each once, as `subject: text`. */
export function warningsIn(output: string): string[] {
  const found = [...output.matchAll(/^\d\d:\d\d:\d\d {2}(.+?) {2}warning: (.+)$/gm)];
  return [...new Set(found.map(([, subject, text]) => `${subject}: ${text}`))];
}

/** The name that means this stack to everyone. On Pulumi Cloud a short name is looked up in the user's default organization. */
export function stackNameOf(fullName: string): string {
  // Every other backend calls its one organization this.
  return fullName.replace(/^organization\/.*\//, "");
}

/** The provider's settings that say how it signs in, beyond those in SignInSettings. */
export const SIGN_IN_KEYS = [
  "clientSecret",
  "clientCertificatePath",
  "clientCertificatePassword",
  "useOidc",
  "oidcToken",
  "oidcTokenFilePath",
  "oidcRequestUrl",
  "oidcRequestToken",
  "useMsi",
  "useDefaultAzureCredential",
  "disableInstanceDiscovery",
] as const;

/** What the stack's config, rather than the environment, says of signing in. None of it is a secret. */
export interface SignInSettings {
  readonly tenantId?: string;
  readonly clientId?: string;
  /** The stack's full name, if its config holds any of SIGN_IN_KEYS. Hooks read those afresh, so that none is stored. */
  readonly configOf?: string;
  /** The URN of the program's own provider. Hooks then read its settings from that stack's state, and not the config. */
  readonly provider?: string;
}

export interface HookTarget extends ClusterAddress {
  /** As `stackNameOf` gives it. Release 0.1.0 stored the short name on every backend. */
  readonly stack: string;
  readonly signIn: SignInSettings;
  readonly cloud: CloudName;
  /**
   * True if the resource group is the user's, and so outlives the cluster. Release 0.1.0 stored this only in the
   * cluster state blob.
   */
  readonly isGroupLent?: true;
  /** The existing container for snapshots. */
  readonly containerId?: string;
}

/** The cloud provider's view of the cluster, known only once the network and identities exist. */
export interface CloudSettings {
  readonly tenantId: string;
  readonly identityClientId: string;
  readonly subnetId: string;
  readonly subnetPrefix: string;
  readonly securityGroupName: string;
  readonly routeTableId?: string;
}

/** What the program wants, for observe to review. */
export interface Intent {
  readonly spec: ClusterSpec;
  /** The remote vnet's id by the peering's name. Null where another resource gives it, and so it may not be known yet. */
  readonly peerings: Readonly<Record<string, string | null>>;
  /** A hash of all the peerings' settings. */
  readonly peeringsDigest: string;
  /** The id that the plan takes if it is new. */
  readonly nonce: string;
  /** The stack's full name, with its project. */
  readonly stack?: string;
  /** What the stack's state holds of this cluster. Without it, the state is taken to agree with the cluster state blob. */
  readonly inState?: InState;
  /** The snapshot, if `baton restore` runs this update. */
  readonly restore?: Snapshot;
  /** Absent in a plain `pulumi up`. */
  readonly purpose?: "preview" | StageRequest["purpose"];
  /** As in a StageRequest. */
  readonly scalesOut?: boolean;
}

export interface InState {
  /** The id of the last plan that this state saw to its end. */
  readonly planId?: string;
  /** Each slot's machine. A slot is left out if its resources name different machines, as after a failed create. */
  readonly machines: Readonly<Record<string, string>>;
}

/** Set by `baton restore` for the update that it runs, and for no other: a RestoreRequest, as JSON. */
export const RESTORE_VARIABLE = "BATON_RESTORE";

export interface RestoreRequest {
  readonly clusterName: string;
  readonly snapshot: Snapshot;
}

/**
 * Set by `baton upgrade`, `baton repair` and `baton adopt` for the updates that they run: a StageRequest, as JSON. Only
 * with it may an update succeed short of the stack file.
 */
export const STAGE_VARIABLE = "BATON_STAGE";

export type StageRequest =
  /** "wait" takes the maintenance window to be closed, whatever the time. */
  | { readonly purpose: "upgrade" | "wait" }
  /** The preview before `baton upgrade --retry`, which overlooks that a pool was rolled back. */
  | { readonly purpose: "retry" }
  /** Imports what exists, and replaces no machine that works. */
  | { readonly purpose: "adopt" }
  /** The shape is the cluster's own, since the stack file may have another by now. */
  | {
      readonly purpose: "repair";
      readonly clusterName: string;
      readonly shape: ClusterShape;
      /** In place of repairing, it gives a paused cluster the further workers that the stack file asks for. */
      readonly scalesOut?: boolean;
    };

/** Set by the user to a cluster's name, for a destroy that leaves snapshots which nothing can decrypt. */
export const DISCARD_KEYS_VARIABLE = "BATON_DISCARD_KEYS";

/** What a hook that reaches the cluster gets on standard input, as JSON. */
export type HookInput = Keyring & {
  readonly attachments?: Attachments;
  /** Only observe gets these. */
  readonly addons?: DeclaredAddons;
};

/** Set by `baton plan` and `baton upgrade`: a file to which each cluster adds its report, as one line of JSON. */
export const REPORT_FILE_VARIABLE = "BATON_REPORT_FILE";

export const HOOK_VARIABLES = {
  /** A HookTarget, as JSON. Every hook gets it. */
  target: "BATON_TARGET",
  /** The whole Plan, as JSON. Later hooks read it from the cluster state blob. */
  plan: "BATON_PLAN",
  /** An Intent, as JSON. Only observe gets it, so no stack stores it. */
  intent: "BATON_INTENT",
  /** The stack's full name, with its project. Only pki gets it. */
  stack: "BATON_STACK",
  /** A KeyRotation, as JSON. Only keyring gets it. */
  keyRotation: "BATON_KEY_ROTATION",
  /** A Sought, as JSON. Only find gets it, so no stack stores it. */
  sought: "BATON_SOUGHT",
  /** The settings of the program's own provider, as JSON. Only invokes get it, so no stack stores it. */
  signIn: "BATON_SIGN_IN",
  /** The id in the journal of an update that repeats its plan. Only begin and verify get it, so no stack stores it. */
  runId: "BATON_RUN_ID",
  /** That update's Outline, as JSON. Only begin gets it. */
  outline: "BATON_OUTLINE",
  planId: "BATON_PLAN_ID",
  slot: "BATON_SLOT",
  /** A VM's name, or the names of the scale sets that the pools move onto, joined by commas. */
  machine: "BATON_MACHINE",
  apiAddress: "BATON_API_ADDRESS",
  /** The id that the teardown Command printed when it registered as the cluster's owner. */
  ownerId: "BATON_OWNER_ID",
  /** CloudSettings, as JSON. */
  cloud: "BATON_CLOUD",
  /** The values of the fixed keys, as JSON. */
  fixed: "BATON_FIXED",
} as const;
