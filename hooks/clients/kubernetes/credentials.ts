// What the cluster holds that depends on its keys. No Secret's content leaves this file.
import type { V1ConfigMap, V1Secret } from "@kubernetes/client-node";
import { holderIn } from "../../../model/boot/cluster-objects";
import type { Served } from "../../../model/kubernetes/api-objects";
import { kidOf, type ServiceAccountKey } from "../../../model/stored/keys";
import { Failure } from "../../support/failure";
import { ApiError, type ApiServer, unlessGone } from "./http";

/** A Secret may hold a megabyte, so the pages are small. */
const SECRETS_IN_A_PAGE = 50;
const WRITES_AT_ONCE = 8;

type Secret = Served<V1Secret>;

export interface ClusterCredentials {
  /** By the API server's clock, which dates the pods. */
  now(): Promise<number>;
  /** Has the API server store each Secret with the present encryption key. Returns how many there are. */
  rewriteSecrets(): Promise<number>;
  /** Has the controller manager issue each Secret's token again that another key signed. Returns their names. */
  reissueTokens(key: ServiceAccountKey): Promise<string[]>;
  /** The namespaces whose pods would not get exactly these CAs. */
  namespacesWithout(caBundle: string): Promise<string[]>;
  /** Deletes Baton's tokens for the chosen machines and scale sets, whichever seed they are from. */
  deleteBootstrapTokens(isChosen: (holder: string) => boolean): Promise<void>;
  hasHelmRelease(namespace: string, name: string): Promise<boolean>;
}

export class ApiCredentials implements ClusterCredentials {
  constructor(private readonly api: Pick<ApiServer, "call" | "list" | "now">) {}

  now(): Promise<number> {
    return this.api.now();
  }

  // The API server stores an unchanged object again only if it read it with a key that is not the first.
  async rewriteSecrets(): Promise<number> {
    const names = await this.namesOfSecrets("", () => true);
    await this.patchEach(names, {});
    return names.length;
  }

  async reissueTokens(key: ServiceAccountKey): Promise<string[]> {
    const kid = kidOf(key);
    const isSignedByAnother = ({ data }: Secret): boolean => {
      const [header] = atob(data?.token ?? "").split(".");
      return Boolean(header) && !Buffer.from(header ?? "", "base64url").includes(kid);
    };
    const names = await this.namesOfSecrets(ofType("kubernetes.io/service-account-token"), isSignedByAnother);
    await this.patchEach(names, { data: { token: null } });
    return names;
  }

  async namespacesWithout(caBundle: string): Promise<string[]> {
    const { items } = await this.api.list(
      "/api/v1/configmaps?fieldSelector=metadata.name%3Dkube-root-ca.crt",
      ({ metadata, data }: Served<V1ConfigMap>) => (data?.["ca.crt"] === caBundle ? [] : (metadata.namespace ?? "")),
    );
    return items.flat();
  }

  async deleteBootstrapTokens(isChosen: (holder: string) => boolean): Promise<void> {
    const names = await this.namesOfSecrets(
      ofType("bootstrap.kubernetes.io/token"),
      ({ data }) => {
        const holder = holderIn(atob(data?.description ?? ""));
        return holder !== undefined && isChosen(holder);
      },
      "/namespaces/kube-system",
    );
    await Promise.all(names.map((name) => unlessGone(this.api.call(pathOf(name), { method: "DELETE" }))));
  }

  async hasHelmRelease(namespace: string, name: string): Promise<boolean> {
    const query = `?labelSelector=${encodeURIComponent(`owner=helm,name=${name}`)}`;
    return (await this.namesOfSecrets(query, () => true, `/namespaces/${namespace}`)).length > 0;
  }

  /** Each as namespace/name. */
  private async namesOfSecrets(query: string, isChosen: (secret: Secret) => boolean, scope = ""): Promise<string[]> {
    const { items } = await this.api.list(
      `/api/v1${scope}/secrets${query}`,
      (secret: Secret) => (isChosen(secret) ? `${secret.metadata.namespace}/${secret.metadata.name}` : []),
      SECRETS_IN_A_PAGE,
    );
    return items.flat();
  }

  private async patchEach(names: readonly string[], body: object): Promise<void> {
    const call = { method: "PATCH", body, contentType: "application/merge-patch+json" };
    const patch = (name: string): Promise<unknown> =>
      unlessGone(this.api.call(pathOf(name), call)).catch((thrown: unknown) => {
        if (!(thrown instanceof ApiError)) throw thrown;
        throw new Failure(
          "secret-not-rewritten",
          `The Secret ${name} must be written again for the new key, but the API server refused: ${thrown.message}`,
          "Let the group system:masters update that Secret, or delete the Secret",
        );
      });
    for (let start = 0; start < names.length; start += WRITES_AT_ONCE)
      await Promise.all(names.slice(start, start + WRITES_AT_ONCE).map(patch));
  }
}

function ofType(type: string): string {
  return `?fieldSelector=${encodeURIComponent(`type=${type}`)}`;
}

function pathOf(secret: string): string {
  return `/api/v1/namespaces/${secret.replace("/", "/secrets/")}`;
}
