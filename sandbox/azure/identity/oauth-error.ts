import type { Reply } from "../http";

export function oauthError(status: number, error: string, description: string): Reply {
  return { status, body: { error, error_description: description } };
}
