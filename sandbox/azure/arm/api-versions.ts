import { badRequest } from "./errors";

/** The versions that the provider, the Azure SDKs and the cloud provider are known to send. */
export const API_VERSIONS = {
  resources: ["2021-04-01", "2022-09-01", "2024-03-01"],
  compute: ["2024-11-01", "2025-04-01", "2026-03-01"],
  skus: ["2021-07-01"],
  disks: ["2024-03-02", "2025-01-02"],
  network: ["2024-05-01", "2026-01-01"],
  instanceNetwork: ["2018-10-01"],
  identity: ["2023-01-31"],
  authorization: ["2022-04-01"],
  roleDefinitions: ["2022-04-01", "2022-05-01-preview"],
  storage: ["2024-01-01"],
  keyVault: ["2024-11-01"],
  secrets: ["7.5", "7.6", "2025-07-01"],
} as const;

export function requireApiVersion(query: URLSearchParams, supported: readonly string[]): void {
  const version = query.get("api-version");
  if (version === null) throw badRequest("MissingApiVersionParameter", "The api-version parameter is required.");
  if (!supported.includes(version)) {
    throw badRequest(
      "InvalidApiVersionParameter",
      `The api-version '${version}' is not among ${supported.join(", ")}.`,
    );
  }
}
