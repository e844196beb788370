import type http from "node:http";

export interface Site {
  servesHost(host: string): boolean;
  handleHttps(request: http.IncomingMessage, response: http.ServerResponse): void;
}
