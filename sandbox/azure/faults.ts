import { ArmError, tooManyRequests } from "./arm/errors";
import { TOKEN_LIFETIME_SECONDS } from "./identity/tokens";

const THROTTLE_ONE_IN = 4;

/** The faults that are switched on. */
export class Faults {
  /** The scripts of new machines fail if their host name starts with this. */
  failingBootPrefix: string | undefined;
  sabotage: { prefix: string; script: string } | undefined;
  /** A new machine is accepted, and then left as a failed resource. */
  noHardware = false;
  noSpareCores = false;
  regionCores: number | undefined;
  throttling = false;
  /** The host name of the machine whose guest agent does not answer. */
  silentAgent: string | undefined;
  /** How many more versions Canonical has published. */
  newerImages = 0;
  /** As the policy that Azure Landing Zones assign by default. */
  deniesForwarding = false;
  /** For service principals. */
  tokenSeconds = TOKEN_LIFETIME_SECONDS;
  /** How many more writes of a peering find a vnet in the middle of someone else's write. */
  busyPeerings = 0;
  errors: { status: 409 | 429 | 500; count: number } | undefined;
  private requestsSeen = 0;
  private readonly throttled = new Set<string>();

  clear(): void {
    this.failingBootPrefix = undefined;
    this.sabotage = undefined;
    this.noHardware = false;
    this.noSpareCores = false;
    this.regionCores = undefined;
    this.throttling = false;
    this.silentAgent = undefined;
    this.newerImages = 0;
    this.deniesForwarding = false;
    this.errors = undefined;
    this.tokenSeconds = TOKEN_LIFETIME_SECONDS;
    this.busyPeerings = 0;
  }

  failsBootOf(hostName: string): boolean {
    return this.failingBootPrefix !== undefined && hostName.toLowerCase().startsWith(this.failingBootPrefix);
  }

  sabotageOf(hostName: string): string | undefined {
    return this.sabotage && hostName.toLowerCase().startsWith(this.sabotage.prefix) ? this.sabotage.script : undefined;
  }

  /**
   * Throws if this request should fail. Counted errors skip requests from machines, whose polling would use them up.
   */
  strike(method: string, path: string, fromOwner: boolean): void {
    if (this.throttling) this.throttleSome(`${method} ${path}`);
    if (method === "PUT" && /\/virtualNetworkPeerings\//i.test(path) && this.busyPeerings-- > 0)
      throw new ArmError(400, "ReferencedResourceNotProvisioned", "Cannot proceed, as a vnet is being updated.");
    const errors = this.errors;
    if (!errors || errors.count <= 0 || !fromOwner || (errors.status === 409 && method === "GET")) return;
    errors.count--;
    if (errors.status === 429) throw tooManyRequests("injected", 1);
    const code = errors.status === 409 ? "AnotherOperationInProgress" : "InternalServerError";
    throw new ArmError(errors.status, code, "The sandbox was asked to fail this request.");
  }

  /** A retry is let through, so that bad luck alone never exhausts a client's attempts. */
  private throttleSome(request: string): void {
    if (this.throttled.delete(request) || ++this.requestsSeen % THROTTLE_ONE_IN !== 0) return;
    this.throttled.add(request);
    throw tooManyRequests("injected", 1);
  }
}
