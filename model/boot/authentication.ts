// Whom the API server takes for signed in: people with OIDC tokens, service accounts, and callers with no credentials.
import { type CloudName, CLOUDS } from "../azure/clouds";
import { minorsBetween } from "../kubernetes/versions";
import { type ClusterSpec, type ControlPlaneSpec, defaultsOf, type FlagArgs, type Flags } from "../spec/cluster-spec";
import { joinedFlags, valuesOfFlag } from "../spec/flags";

export const AUTHENTICATION_CONFIG = "/etc/kubernetes/authentication/config.json";
export const ISSUER_FLAG = "service-account-issuer";
/** kubeadm's default. */
const CLUSTER_ISSUER = "https://kubernetes.default.svc.cluster.local";

/** The flags that `jwtAuthenticatorOf` can express. */
export const OIDC_FLAGS_IN_FILE = [
  "oidc-issuer-url",
  "oidc-client-id",
  "oidc-username-claim",
  "oidc-username-prefix",
  "oidc-groups-claim",
  "oidc-groups-prefix",
  "oidc-required-claim",
];

/** Only a file can limit anonymous requests by path. The API server refuses such a file beside either of these flags. */
export function hasAuthenticationConfig(controlPlane: ControlPlaneSpec): boolean {
  const isUsers = ["anonymous-auth", "authentication-config"].some((name) => controlPlane.apiServerArgs?.[name]);
  return defaultsOf(controlPlane).anonymousPaths !== undefined && !isUsers;
}

/** The API server refuses every OIDC flag beside the file, so the file says what these would. */
export function isMovedToFile(flag: string, controlPlane: ControlPlaneSpec): boolean {
  return OIDC_FLAGS_IN_FILE.includes(flag) && hasAuthenticationConfig(controlPlane);
}

/** People and groups are known by their object ids, as in AKS. */
export function entraIdFlagsOf({ entraId }: ClusterSpec, cloud: CloudName): Flags {
  if (!entraId) return {};
  return {
    "oidc-issuer-url": `${CLOUDS[cloud].issuer}/${entraId.tenantId}/`,
    "oidc-client-id": entraId.clientId,
    "oidc-username-claim": "oid",
    "oidc-username-prefix": "-",
    "oidc-groups-claim": "groups",
  };
}

export function authenticationConfiguration(spec: ClusterSpec, cloud: CloudName): object {
  const { controlPlane } = spec;
  const flags = { ...entraIdFlagsOf(spec, cloud), ...controlPlane.apiServerArgs };
  const isStable = minorsBetween("1.34.0", controlPlane.kubernetesVersion) >= 0;
  return {
    apiVersion: `apiserver.config.k8s.io/${isStable ? "v1" : "v1beta1"}`,
    kind: "AuthenticationConfiguration",
    anonymous: { enabled: true, conditions: defaultsOf(controlPlane).anonymousPaths?.map((path) => ({ path })) },
    jwt: flags["oidc-issuer-url"] ? [jwtAuthenticatorOf(flags)] : [],
  };
}

// The file has no defaults, so those of the flags are spelled out. Otherwise people's names in RBAC would change.
function jwtAuthenticatorOf(args: FlagArgs): object {
  const flags = joinedFlags(args);
  const [url, claim] = [flags["oidc-issuer-url"], flags["oidc-username-claim"] ?? "sub"];
  const prefix = flags["oidc-username-prefix"] || (claim === "email" ? "" : `${url}#`);
  const groups = flags["oidc-groups-claim"];
  const claimValidationRules = valuesOfFlag(args, "oidc-required-claim").flatMap((required) => {
    const [name, requiredValue = ""] = required.split(/=(.*)/).map((part) => part.trim());
    return name ? { claim: name, requiredValue } : [];
  });
  return {
    issuer: { url, audiences: [flags["oidc-client-id"]] },
    claimMappings: {
      username: { claim, prefix: prefix === "-" ? "" : prefix },
      ...(groups && { groups: { claim: groups, prefix: flags["oidc-groups-prefix"] ?? "" } }),
    },
    ...(claimValidationRules.length > 0 && { claimValidationRules }),
  };
}

/** The issuers of service account tokens. The first signs, and the others are only trusted. */
export function issuersOf(spec: ClusterSpec, issuerUrl: string): string[] {
  const own = ownIssuersOf(spec);
  if (!spec.publicIssuer) return own;
  return spec.publicIssuer === "signing" ? [issuerUrl, ...own] : [...own, issuerUrl];
}

/** The issuers without workload identity. */
export function ownIssuersOf({ controlPlane }: ClusterSpec): string[] {
  return [controlPlane.apiServerArgs?.[ISSUER_FLAG] ?? CLUSTER_ISSUER].flat();
}
