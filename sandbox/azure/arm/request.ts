import type { Reply } from "../http";
import type { Operation } from "./operations";

export interface ArmRequest {
  readonly method: string;
  readonly path: string;
  readonly query: URLSearchParams;
  readonly body: unknown;
  readonly ifMatch?: string;
  readonly ifNoneMatch?: string;
}

export interface ArmReply extends Reply {
  readonly operation?: Operation;
}

export function apiVersionOf(request: ArmRequest): string {
  return request.query.get("api-version") ?? "";
}
