import { issueAdminCertificate } from "../hooks/common/pki";
import type { KeyPair } from "../model/stored/keys";
import { MINUTE } from "../model/util/time";
import type { Session } from "./session";

const LIFETIME = 60 * MINUTE;

export function adminCertificate({ context: { keys, host, clock } }: Session): Promise<KeyPair> {
  return issueAdminCertificate(keys.clusterCas[0], host.operator(), clock.now(), LIFETIME);
}
