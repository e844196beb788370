import assert from "node:assert/strict";
import { test } from "node:test";
import { createHttpHeaders, createPipelineRequest } from "@azure/core-rest-pipeline";
import { ResourceManager } from "../../../../hooks/clients/azure/resource-manager";
import { Throttle } from "../../../../sandbox/azure/arm/throttle";

const ENDPOINT = "https://arm.invalid";
const PATH = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/networkInterfaces/n";

for (const method of ["GET", "DELETE"] as const)
  test(`a thousand ${method} requests in a row stay within Resource Manager's limit, and use all of it`, async () => {
    let now = 0;
    // A deadline, which comes with a signal, never passes.
    const sleep = async (time, signal) => (signal ? new Promise<void>(() => undefined) : void (now += time));
    const credential = { getToken: async () => ({ token: "t", expiresOnTimestamp: Date.now() + 3_600_000 }) };
    const arm = new ResourceManager(credential, { subscriptionId: "s" } as never, { now: () => now, sleep }, ENDPOINT);
    const throttle = new Throttle(() => now);
    const http = {
      async sendRequest(request) {
        throttle.admit(request.method, PATH, "principal");
        return { request, status: 200, headers: createHttpHeaders() };
      },
    };
    for (let sent = 0; sent < 1000; sent++)
      await arm.compute.pipeline.sendRequest(http, createPipelineRequest({ method, url: ENDPOINT + PATH }));
    assert.equal(now, method === "GET" ? 32_000 : 84_000);
  });
