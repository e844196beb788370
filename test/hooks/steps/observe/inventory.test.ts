import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { offerOf } from "../../../../hooks/clients/azure/skus-and-quota";
import { requestsIn } from "../../../../hooks/clients/kubernetes/inventory/api-usage";
import { readReleases } from "../../../../hooks/clients/kubernetes/inventory/helm";
import { amountOf } from "../../../../model/kubernetes/quantity";
import { readWebhooks } from "../../../../hooks/clients/kubernetes/inventory/webhooks";
import { readInventory } from "../../../../hooks/steps/observe/inventory";
import { apiWith } from "../../../support/api";
import { withPool } from "../../../support/model";
import { aChange } from "../../../support/review";

describe("an inventory", () => {
  const recording = (asked, failing) =>
    new Proxy(
      {},
      {
        get: (_, name) =>
          ["existing", "roles"].includes(name)
            ? recording(asked, failing)
            : async () => (
                asked.push(name),
                name === failing
                  ? Promise.reject(new Error("Forbidden.\nRequest id: 7"))
                  : name === "workloads"
                    ? { nodes: [], pods: [] }
                    : []
              ),
      },
    );

  test("asks only for the roles of an up-to-date cluster, and for a scale-out nothing about APIs", async () => {
    const asked = [];
    await readInventory(aChange({ to: {} }), recording(asked), recording(asked), {
      existing: {},
      groupId: "/subscriptions/s/resourceGroups/g",
    });
    assert.deepEqual([...new Set(asked.splice(0))], ["identity", "permissions"]);
    await readInventory(aChange({ to: withPool({ count: 3 }) }), recording(asked), recording(asked), {
      existing: {},
      groupId: "",
      downloadHosts: recording(asked),
    });
    assert.deepEqual([...new Set(asked)].sort(), [
      "admission",
      "controlPlane",
      "freeAddresses",
      "has",
      "identity",
      "offersImage",

      "quotas",
      "sizes",
      "webhooks",
      "workloads",
    ]);
  });

  test("goes on without a part that is refused", async () => {
    const { parts, failures } = await readInventory(aChange(), recording([], "quotas"), recording([]), {
      store: recording([]),
      downloadHosts: recording([]),
      existing: {},
      groupId: "",
    });
    assert.deepEqual([failures, "quotas" in parts, "sizes" in parts], [{ quotas: "Forbidden" }, false, true]);
  });

  test("says which peer it could not read", async () => {
    const peerings = { hub: { remoteVirtualNetworkId: "/hub" }, made: { remoteVirtualNetworkId: {} } };
    const { parts } = await readInventory(aChange({ to: {}, peerings }), recording([], "rangesOf"), undefined, {
      existing: {},
      groupId: "",
    });
    assert.deepEqual(parts.peers.gaps, [
      "hub was not read: Forbidden",
      "made was not read: its vnet comes from another resource",
    ]);
  });
});

test("quantities", () => {
  assert.deepEqual(
    ["250m", "2", "1.5Gi", "3k", "1e3", "2E", undefined].map((each) => amountOf(each)),
    [0.25, 2, 1.5 * 2 ** 30, 3000, 1000, 2e18, 0],
  );
});

test("the metric gives only APIs that have a last release", () => {
  const line = (release) =>
    `apiserver_requested_deprecated_apis{group="a.io",removed_release="${release}",resource="things",subresource="status",version="v1beta1"} 1`;
  assert.deepEqual(requestsIn([line("1.34"), line("")].join("\n")), [
    { by: "request", apiVersion: "a.io/v1beta1", resource: "things", removedIn: "1.34" },
  ]);
});

test("a Helm release gives its objects' kinds and none of its secrets, and a damaged one is named", async () => {
  const manifest =
    '---\n# Source: a.yaml\napiVersion: "a.io/v1beta1"\r\nkind: Thing\n---\napiVersion: v1\nkind: Secret\ndata: { a: PRIVATE a.io/v1beta1 }\n';
  const packed = gzipSync(
    JSON.stringify({ manifest, config: { password: "PRIVATE" }, chart: { metadata: { kubeVersion: "<1.34" } } }),
  ).toString("base64");
  const stored = (name, release) => ({ metadata: { namespace: "tools", labels: { name } }, data: { release } });
  const api = apiWith({
    secrets: [stored("one", btoa(packed)), stored("bad", btoa("PRIVATE"))],
    configmaps: [stored("two", packed)],
  });
  const release = (name) => ({ name, supports: "<1.34", objects: [{ apiVersion: "a.io/v1beta1", kind: "Thing" }] });
  assert.deepEqual(await readReleases(api, ["a.io/v1beta1"]), {
    items: [release("tools/one"), release("tools/two")],
    gaps: ["Helm release tools/bad cannot be decoded"],
  });
});

test("only webhooks that must answer, from inside the cluster, are kept", async () => {
  const webhook = (name, failurePolicy) => ({ failurePolicy, clientConfig: { service: { namespace: "tools", name } } });
  const webhooks = [
    webhook("guard", "Fail"),
    webhook("guard", "Ignore"),
    webhook("outside", "Fail"),
    { clientConfig: { url: "https://example.com" } },
  ];
  const endpoints = [true, false].map((ready) => ({ conditions: { ready }, targetRef: { name: `guard-${ready}` } }));
  const api = apiWith({
    mutatingwebhookconfigurations: [{ metadata: { name: "all" }, webhooks }],
    outside: { spec: { type: "ExternalName" } },
    endpointslices: [{ endpoints }, { endpoints: null }],
  });
  assert.deepEqual(
    (await readWebhooks(api)).webhooks.map(({ service, servedBy }) => [service, servedBy]),
    [["tools/guard", ["tools/guard-true"]]],
  );
});

test("a size's zones leave out those that are closed to the subscription", () => {
  const restrictions = [{ type: "Zone", restrictionInfo: { zones: ["2"] }, reasonCode: "NotAvailableForSubscription" }];
  const { zones, restriction } = offerOf({ locationInfo: [{ zones: ["3", "2", "1"] }], restrictions });
  assert.deepEqual([zones, restriction], [["1", "3"], undefined]);
});
