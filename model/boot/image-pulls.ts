// Lets a kubelet pull from Azure Container Registry with the workers' identity.
import { METADATA_ADDRESS } from "./egress";
import { writeFile } from "./script";
import { writeProgram } from "./units";

const FOLDER = "/usr/local/lib/kubelet-credentials";
const SETTINGS = "/etc/kubernetes/credential-providers.json";
const API_VERSION = "credentialprovider.kubelet.k8s.io/v1";

export const CREDENTIAL_FLAGS = `--image-credential-provider-bin-dir=${FOLDER} --image-credential-provider-config=${SETTINGS}`;

/** The identity's token is good only for registries, and goes to none but the one that the kubelet matched. */
export const CREDENTIAL_SCRIPT = String.raw`#!/bin/bash
set -euo pipefail

field() {
  grep -o "\"$1\": *\"[^\"]*\"" | head -n 1 | cut -d '"' -f 4
}

ask() {
  curl --fail --silent --show-error --max-time 15 --retry 2 "$@"
}

registry=$(field image | cut -d / -f 1)
token=$(ask --noproxy '*' --header Metadata:true --get --data "api-version=2018-02-01&client_id=$1" \
  --data resource=https://containerregistry.azure.net http://${METADATA_ADDRESS}/metadata/identity/oauth2/token | field access_token)
password=$(printf %s "grant_type=access_token&service=$registry&access_token=$token" |
  ask --data @- "https://$registry/oauth2/exchange" | field refresh_token)
printf '{"apiVersion":"${API_VERSION}","kind":"CredentialProviderResponse","cacheKeyType":"Registry",'
printf '"auth":{"%s":{"username":"00000000-0000-0000-0000-000000000000","password":"%s"}}}\n' "$registry" "$password"
`;

export function installCredentialProvider(clientId: string): string[] {
  const matchImages = ["io", "cn", "us"].map((domain) => `*.azurecr.${domain}`);
  const provider = { name: "acr", apiVersion: API_VERSION, matchImages, defaultCacheDuration: "1h", args: [clientId] };
  const settings = { apiVersion: "kubelet.config.k8s.io/v1", kind: "CredentialProviderConfig", providers: [provider] };
  return [writeProgram(`${FOLDER}/acr`, CREDENTIAL_SCRIPT), writeFile(SETTINGS, JSON.stringify(settings))];
}
