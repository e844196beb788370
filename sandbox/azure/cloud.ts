import type { Hardware } from "../hardware";
import type { Operations } from "./arm/operations";
import type { Store } from "./arm/store";
import type { Faults } from "./faults";
import type { Issuer } from "./identity/issuer";
import type { Tokens } from "./identity/tokens";
import type { Recorder } from "./journal";
import type { Fabric } from "./network/fabric";
import type { Azurite } from "./storage/azurite";

/** Everything that a resource can reach. */
export interface Cloud {
  readonly hardware: Hardware;
  readonly store: Store;
  readonly operations: Operations;
  readonly fabric: Fabric;
  readonly azurite: Azurite;
  readonly tokens: Tokens;
  readonly issuer: Issuer;
  readonly faults: Faults;
  readonly journal: Recorder;
  /** Milliseconds, for tokens, throttles and reservations. */
  readonly now: () => number;
}
