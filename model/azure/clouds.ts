export interface AzureEnvironment {
  /** The name that Azure's Go programs and kubelogin use. */
  readonly name: string;
  readonly resourceManager: string;
  readonly authority: string;
  /** The issuer of Entra ID's version 1 tokens, without the tenant. */
  readonly issuer: string;
  /** What follows a storage account's name in the address of its blobs. */
  readonly blobDomain: string;
}

/** By the azure-native provider's `environment`. */
export const CLOUDS = {
  public: {
    name: "AzurePublicCloud",
    resourceManager: "https://management.azure.com",
    authority: "https://login.microsoftonline.com",
    issuer: "https://sts.windows.net",
    blobDomain: "blob.core.windows.net",
  },
  usgovernment: {
    name: "AzureUSGovernmentCloud",
    resourceManager: "https://management.usgovcloudapi.net",
    authority: "https://login.microsoftonline.us",
    issuer: "https://sts.windows.net",
    blobDomain: "blob.core.usgovcloudapi.net",
  },
  china: {
    name: "AzureChinaCloud",
    resourceManager: "https://management.chinacloudapi.cn",
    authority: "https://login.chinacloudapi.cn",
    issuer: "https://sts.chinacloudapi.cn",
    blobDomain: "blob.core.chinacloudapi.cn",
  },
} as const satisfies Record<string, AzureEnvironment>;

export type CloudName = keyof typeof CLOUDS;

/** The provider also takes names such as AzureUSGovernment. */
export function cloudNamed(typed: string): CloudName | undefined {
  const name = typed.toLowerCase().replace(/^azure|cloud$/g, "") || "public";
  return Object.hasOwn(CLOUDS, name) ? (name as CloudName) : undefined;
}
