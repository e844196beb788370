import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { AUTHENTICATION_CONFIG } from "../../../model/boot/authentication";
import { AUDIT_POLICY, clusterConfiguration } from "../../../model/boot/kubeadm";
import { kubeletConfiguration } from "../../../model/boot/kubelet";
import { controlPlaneFiles } from "../../../model/boot/master";
import { parseStack } from "../../../model/config/parse";
import { findingsIn } from "../../../model/report";
import { revisionsOf } from "../../../model/spec/revision";
import { ALL_CHECKS, AUTOMATED_CHECKS, SKIPPED_CHECKS } from "../../support/cis-benchmark";
import { mirrorPodsOf } from "../../support/edits";
import { checksListedUnder } from "../../support/hardening";
import { aMasterBoot, aPool, aSpec, stackKeys } from "../../support/model";
import { aPodOf, aSize, FIRST, GIGABYTE, reportOf } from "../../support/review";

const [BEFORE, HARDENED] = [{ nodeProfile: "2026-12" }, { nodeProfile: "2027-01" }];
const [tenantId, clientId] = ["1", "2"].map((digit) => `00000000-0000-0000-0000-00000000000${digit}`);
const DEX = { "oidc-issuer-url": "https://dex.example.com", "oidc-client-id": "shop" };
const withArgs = (apiServerArgs, keys = {}) => ({ ...HARDENED, controlPlane: { apiServerArgs }, ...keys });

function masterOf(keys, texts = {}) {
  const boot = aMasterBoot(aSpec(keys, texts));
  const files = controlPlaneFiles(boot);
  const flags = clusterConfiguration(boot).apiServer.extraArgs.map(({ name, value }) => [name, value]);
  const read = (path) => files[path] && JSON.parse(files[path]);
  return { flags: Object.fromEntries(flags), authentication: read(AUTHENTICATION_CONFIG), audit: read(AUDIT_POLICY) };
}
const errorsOf = (situation) => findingsIn(reportOf(situation)).filter(({ severity }) => severity === "error");

test("the profile replaces every machine, though its versions are those of the one before", () => {
  const [before, after] = [BEFORE, HARDENED].map((keys) => revisionsOf(aSpec(keys)));
  assert.ok(Object.keys(after).every((slot) => before[slot] !== after[slot]));
  const steps = reportOf({ from: BEFORE, to: HARDENED }).steps.filter(({ causes }) => causes.length > 0);
  assert.deepEqual(
    steps.map(({ what, causes }) => `${what}: ${causes}`),
    ["control plane: baton:nodeProfile", "pool apps: baton:nodeProfile"],
  );
});

test("the manual lists the checks that are skipped, and no automated check as failing", () => {
  assert.deepEqual([ALL_CHECKS.length, AUTOMATED_CHECKS.length], [131, 65]);
  assert.deepEqual(checksListedUnder("Checks that are skipped").toSorted(), SKIPPED_CHECKS.toSorted());
  assert.deepEqual(
    checksListedUnder("Checks that fail").filter((id) => AUTOMATED_CHECKS.includes(id)),
    [],
  );
});

describe("the authentication file", () => {
  test("is in the format of the version that the control plane behaves as", () => {
    const formatOf = (keys) => masterOf({ ...HARDENED, ...keys }).authentication.apiVersion.split("/")[1];
    assert.equal(formatOf({ kubernetesVersion: "1.32.13" }), "v1beta1");
    assert.equal(formatOf({ kubernetesVersion: "1.34.12", emulatedVersion: "1.33.13" }), "v1beta1");
    assert.equal(formatOf({ kubernetesVersion: "1.34.0" }), "v1");
  });

  test("takes Entra ID and the user's OIDC flags, and leaves no such flag", () => {
    const own = { "oidc-groups-prefix": "entra:", "oidc-required-claim": "acr=a=b" };
    const { flags, authentication } = masterOf(withArgs(own, { entraId: { tenantId, clientId } }));
    assert.deepEqual(
      Object.keys(flags).filter((name) => name.startsWith("oidc-")),
      [],
    );
    assert.deepEqual(authentication.jwt, [
      {
        issuer: { url: `https://sts.windows.net/${tenantId}/`, audiences: [clientId] },
        claimMappings: { username: { claim: "oid", prefix: "" }, groups: { claim: "groups", prefix: "entra:" } },
        claimValidationRules: [{ claim: "acr", requiredValue: "a=b" }],
      },
    ]);
  });

  test("names people as the flags would", () => {
    const nameFrom = (flags) => masterOf(withArgs({ ...DEX, ...flags })).authentication.jwt[0].claimMappings;
    assert.deepEqual(nameFrom({}), { username: { claim: "sub", prefix: "https://dex.example.com#" } });
    assert.deepEqual(nameFrom({ "oidc-username-claim": "email" }), { username: { claim: "email", prefix: "" } });
    assert.deepEqual(nameFrom({ "oidc-username-prefix": "dex:" }), { username: { claim: "sub", prefix: "dex:" } });
  });

  test("gives way to the user's own, and to anonymous-auth", () => {
    const own = masterOf(withArgs({ "authentication-config": "/etc/ssl/certs/own.yaml" }));
    assert.deepEqual([own.authentication, own.flags["authentication-config"]], [undefined, "/etc/ssl/certs/own.yaml"]);
    const { flags, authentication } = masterOf(
      withArgs({ "anonymous-auth": "true", "oidc-signing-algs": "ES256", ...DEX }),
    );
    assert.deepEqual(
      [authentication, flags["authentication-config"], flags["oidc-client-id"]],
      [undefined, undefined, "shop"],
    );
  });

  for (const [name, value, because] of [
    ["oidc-signing-algs", "ES256", /cannot take this flag's place\. Remove it\. Or set anonymous-auth/],
    ["feature-gates", "A=true, AnonymousAuthConfigurableEndpoints=false", /needs a gate that this turns off/],
    ["anonymous-auth", "false", /the health probes have no credentials/],
  ])
    test(`is refused beside ${name}: ${value}`, () => {
      const [finding, ...others] = parseStack(stackKeys(withArgs({ [name]: value })), {}).findings;
      assert.deepEqual([finding.path, others], [`baton:controlPlane.apiServerArgs.${name}`, []]);
      assert.match(finding.message, because);
    });

  test("keeps an OIDC flag that was added by hand, once the stack file has it", () => {
    const from = { ...BEFORE, controlPlane: { count: 1, apiServerArgs: DEX } };
    const mirrorPods = mirrorPodsOf("master-0-bbbbb", aSpec(from));
    mirrorPods.find(({ program }) => program === "kube-apiserver").args.push("--oidc-groups-claim=teams");
    const moving = (flags) =>
      errorsOf({
        from,
        to: { ...HARDENED, controlPlane: { count: 1, apiServerArgs: { ...DEX, ...flags } } },
        controlPlane: { mirrorPods, configMaps: [] },
      });
    assert.match(moving({})[0].message, /To keep it, put `oidc-groups-claim: "teams"` under/);
    assert.deepEqual(moving({ "oidc-groups-claim": "teams" }), []);
  });
});

test("the user's audit policy and flags win", () => {
  const policy = { apiVersion: "audit.k8s.io/v1", kind: "Policy", rules: [{ level: "Request" }] };
  const controlPlane = { auditPolicyFile: "audit.yaml", apiServerArgs: { profiling: "true" } };
  const { flags, audit } = masterOf({ ...HARDENED, controlPlane }, { "audit.yaml": JSON.stringify(policy) });
  assert.deepEqual([audit, flags.profiling, flags["audit-log-maxage"]], [policy, "true", "30"]);
  assert.deepEqual([masterOf(HARDENED).audit.rules.at(-1).level, masterOf(BEFORE).audit], ["Metadata", undefined]);
});

describe("reserved memory", () => {
  const reservedWith = (kubeletConfig) => {
    const { network, nodePools } = aSpec({ ...HARDENED, nodePools: { apps: aPool({ kubeletConfig }) } });
    const { kubeReserved, systemReserved } = kubeletConfiguration(network, nodePools.apps);
    return [kubeReserved, systemReserved];
  };

  test("fills in what the stack file leaves open", () => {
    assert.deepEqual(reservedWith({}), [{ memory: "512Mi" }, { memory: "256Mi" }]);
    assert.deepEqual(reservedWith({ kubeReserved: { cpu: "1" }, systemReserved: { memory: "0" } }), [
      { cpu: "1", memory: "512Mi" },
      { memory: "0" },
    ]);
  });

  test("is left to a file that shares it out among NUMA nodes", () => {
    const reservedMemory = [{ numaNode: 0, limits: { memory: "1124Mi" } }];
    assert.deepEqual(reservedWith({ reservedMemory, kubeReserved: { memory: "1Gi" } }), [{ memory: "1Gi" }, undefined]);
  });

  test("counts against what fits on a new node", () => {
    const rulesWith = (gigabytes, to) => {
      const pods = [aPodOf("large", FIRST, { requests: { cpu: 0, memory: gigabytes * GIGABYTE, pods: 1 } })];
      return errorsOf({ from: BEFORE, to, pods }).map(({ message }) => /has no room/.test(message));
    };
    assert.deepEqual(
      [rulesWith(15.5, { kubernetesVersion: "1.36.6" }), rulesWith(15.25, HARDENED), rulesWith(15.5, HARDENED)],
      [[], [], [true]],
    );
  });

  test("refuses a size that has no more", () => {
    const nodePools = { apps: aPool({ vmSize: "Standard_B1ls" }) };
    const sizes = [...[2, 4].map((cores) => aSize(cores)), aSize(1, { name: "Standard_B1ls", memory: GIGABYTE / 2 })];
    const [{ rule, message }] = errorsOf({ from: null, to: { ...HARDENED, nodePools }, sizes });
    assert.match(
      `${rule}: ${message}`,
      /^size-unavailable: .* has 512 MiB of memory, and a kubelet that reserves 768 MiB/,
    );
  });
});
