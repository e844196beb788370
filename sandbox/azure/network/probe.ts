import http from "node:http";
import https from "node:https";
import net from "node:net";
import type { ProbeSettings } from "./load-balancer";

/** `refused` is a clear no, which takes a backend out at once. `silent` counts towards the threshold. */
export type ProbeAnswer = "healthy" | "refused" | "silent";
export type ProbeSender = (address: string, settings: ProbeSettings) => Promise<ProbeAnswer>;

export const sendProbe: ProbeSender = (host, { protocol, port, requestPath, intervalInSeconds }) =>
  new Promise((resolve) => {
    const signal = AbortSignal.timeout(intervalInSeconds * 1000);
    const answer = (result: ProbeAnswer): void => {
      resolve(result);
      connection.destroy();
    };
    // Like Azure's load balancer, the probe does not verify the backend's certificate.
    const options = { host, port, path: requestPath, signal, agent: false, rejectUnauthorized: false };
    const connection =
      protocol === "Tcp"
        ? net.connect({ host, port, signal }, () => answer("healthy"))
        : (protocol === "Https" ? https : http).get(options, ({ statusCode }) =>
            answer(statusCode === 200 ? "healthy" : "refused"),
          );
    connection.on("error", (error: NodeJS.ErrnoException) =>
      answer(error.code === "ECONNREFUSED" ? "refused" : "silent"),
    );
  });

/** Probes one backend at its interval. A backend is out until it has answered. */
export class Probe {
  healthy = false;
  private silences = 0;
  private readonly timer: NodeJS.Timeout;

  constructor(address: string, settings: ProbeSettings, send: ProbeSender, onChange: () => void) {
    const probe = (): void =>
      void send(address, settings).then((answer) => {
        this.silences = answer === "silent" ? this.silences + 1 : 0;
        const healthy =
          answer === "silent" ? this.healthy && this.silences < settings.probeThreshold : answer === "healthy";
        if (healthy === this.healthy) return;
        this.healthy = healthy;
        onChange();
      });
    this.timer = setInterval(probe, settings.intervalInSeconds * 1000).unref();
    probe();
  }

  stop(): void {
    clearInterval(this.timer);
  }
}
