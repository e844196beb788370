import type { Reply } from "../http";

export class ArmError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly extra: { readonly target?: string; readonly headers?: Record<string, string> } = {},
  ) {
    super(message);
  }

  static from(error: unknown): ArmError {
    if (error instanceof ArmError) return error;
    return new ArmError(500, "InternalServerError", error instanceof Error ? error.message : String(error));
  }

  get detail(): { code: string; message: string; target?: string } {
    return { code: this.code, message: this.message, target: this.extra.target };
  }

  get reply(): Reply {
    return { status: this.status, headers: this.extra.headers, body: { error: this.detail } };
  }
}

export function badRequest(code: string, message: string): ArmError {
  return new ArmError(400, code, message);
}

export function conflict(code: string, message: string): ArmError {
  return new ArmError(409, code, message);
}

export function invalidParameter(target: string, message: string): ArmError {
  return new ArmError(400, "InvalidParameter", message, { target });
}

export function changeNotAllowed(target: string): ArmError {
  return new ArmError(409, "PropertyChangeNotAllowed", `Changing property '${target}' is not allowed.`, { target });
}

export function unknownRoute(method: string, path: string): ArmError {
  return badRequest("InvalidResourceType", `The sandbox does not serve ${method} ${path}.`);
}

export function tooManyRequests(limit: string, seconds: number): ArmError {
  return new ArmError(429, "TooManyRequests", `The request limit '${limit}' is reached. Retry in ${seconds} s.`, {
    headers: { "retry-after": String(seconds) },
  });
}
