// Resource Manager lets one principal send 250 reads and then 25 a second, and 200 deletions and then 10 a second.
import type { PipelinePolicy } from "@azure/core-rest-pipeline";
import { SECOND } from "../../../model/util/time";
import type { Clock } from "../../support/clock";
import { pacer } from "../../support/pacer";

/** Holds requests back before Azure would refuse them. A fifth of each burst is left for Pulumi and the other hooks. */
export function pacing(clock: Clock): PipelinePolicy {
  const turns: Record<string, (() => Promise<void>) | undefined> = {
    GET: pacer(clock, 200, SECOND / 25),
    DELETE: pacer(clock, 160, SECOND / 10),
  };
  return {
    name: "pacing",
    async sendRequest(request, next) {
      await turns[request.method]?.();
      return next(request);
    },
  };
}
