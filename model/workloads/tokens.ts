// When a pod stops using the service account tokens that it had before another key began to sign.
import { isLive, type PodFacts } from "../cluster/pod";
import { DAY, MINUTE } from "../util/time";

/** The kubelet looks at a pod's volumes about once a minute, and client libraries read the file as often. */
const TIME_TO_NOTICE = 3 * MINUTE;

/** The kubelet replaces a token at 80% of its life, or after a day. Undefined if the pod has none from before `since`. */
export function tokensReplacedAt(pod: PodFacts, since: number): number | undefined {
  const hasOldToken = isLive(pod) && pod.nodeName !== undefined && pod.tokenLifetime > 0 && pod.createdAt < since;
  return hasOldToken ? since + Math.min(0.8 * pod.tokenLifetime, DAY) + TIME_TO_NOTICE : undefined;
}
