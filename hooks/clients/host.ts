import { randomUUID } from "node:crypto";
import { connect } from "node:net";
import { hostname, userInfo } from "node:os";
import type { Beginning } from "../../model/stored/events";
import { SECOND } from "../../model/util/time";

/** The computer and the process that Baton runs in. */
export interface Host {
  readonly name: string;
  readonly pid: number;
  /** Who runs this, as user@host. */
  operator(): string;
  /** The pipeline's job that this runs in. */
  readonly job?: Beginning["job"];
  /** A UUID. */
  randomId(): string;
  /** Whether a process of this computer accepts connections on this loopback port. */
  isListening(port: number): Promise<boolean>;
}

export const localHost: Host = {
  name: hostname(),
  pid: process.pid,
  operator() {
    try {
      return `${userInfo().username}@${hostname()}`;
    } catch {
      // A container may run under a user id that has no name.
      return hostname();
    }
  },
  job: jobIn(process.env),
  randomId: () => randomUUID(),
  isListening: (port) =>
    new Promise((resolve) => {
      const socket = connect(port, "127.0.0.1", () => resolve(!!socket.destroy()));
      socket.on("error", () => resolve(false));
      // A port that nobody holds refuses at once. Silence means a process that is too busy to accept.
      socket.setTimeout(5 * SECOND, () => resolve(!!socket.destroy()));
    }),
};

function jobIn(env: NodeJS.ProcessEnv): Host["job"] {
  if (env.GITHUB_RUN_ID && env.GITHUB_TRIGGERING_ACTOR) {
    const url = `${env.GITHUB_SERVER_URL}/${env.GITHUB_REPOSITORY}/actions/runs/${env.GITHUB_RUN_ID}`;
    return { actor: env.GITHUB_TRIGGERING_ACTOR, url };
  }
  if (!env.BUILD_BUILDID || !env.BUILD_REQUESTEDFOR) return undefined;
  const url = `${env.SYSTEM_COLLECTIONURI}${env.SYSTEM_TEAMPROJECTID}/_build/results?buildId=${env.BUILD_BUILDID}`;
  return { actor: env.BUILD_REQUESTEDFOR, url };
}
