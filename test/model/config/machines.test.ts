// What a stack file may put on its machines, and the settings with which one could not work.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import fc from "fast-check";
import { installScript, kubeadmInitScript } from "../../../model/boot/master";
import { workerScript } from "../../../model/boot/worker";
import { overridden } from "../../../model/config/azure-overrides";
import { missingCommands } from "../../../model/config/user-commands";
import { parseStack } from "../../../model/config/parse";
import { detach } from "../../../model/spec/attachments";
import { revisionsOf } from "../../../model/spec/revision";
import { aMasterBoot, aPool, aSpec, aWorkerBoot, check, filesOf, stackKeys, withPool } from "../../support/model";
import { reportOf } from "../../support/review";

const refusalOf = (keys) =>
  (parseStack(stackKeys(keys), filesOf()).findings ?? []).map(({ message }) => message).join("\n");
const findingsOf = (to) =>
  reportOf({ from: null, to })
    .checks.flatMap(({ findings }) => findings)
    .filter(
      ({ rule }) =>
        !["open-endpoint", "node-profile", "end-of-life", "size-unavailable", "quota", "subnet-addresses"].includes(
          rule,
        ),
    )
    .map(({ severity, rule }) => `${severity} ${rule}`);
const apiServer = (apiServerArgs, more) => ({ controlPlane: { apiServerArgs, ...more } });
const file = (path) => ({ files: { [path]: { content: "text" } } });
const ADMISSION = "/etc/kubernetes/extra/admission.yaml";
const X64 = "Canonical:ubuntu-24_04-lts:server:24.04.202607010";

describe("a file's path", () => {
  for (const [path, words] of [
    ["etc/own", /absolute path/],
    ["/etc/own/", /absolute path/],
    ["/etc//own", /absolute path/],
    ["/etc/own\nreboot", /absolute path/],
    ["/etc/kubernetes/extra/../admin.conf", /may leave its folder/],
    ["/etc/./own", /may leave its folder/],
    ["/etc/kubernetes/extra", /is a folder/],
    ["/usr/local", /is a folder/],
    ["/proc/sys/vm/swappiness", /use sysctls/],
    ["/etc/kubernetes/pki/ca.crt", /Baton or Kubernetes writes there/],
    ["/var/lib/etcd/member/snap/db", /Baton or Kubernetes writes there/],
  ])
    test(`${JSON.stringify(path)} is refused`, () => {
      for (const keys of [withPool(file(path)), { controlPlane: file(path) }]) assert.match(refusalOf(keys), words);
    });

  test("is never one that a boot script writes", () => {
    const downloads = {
      httpsProxy: "http://proxy:3128",
      registryMirrors: { "docker.io": "https://mirror.example.com" },
    };
    const own = { sysctls: { "vm.swappiness": 1 } };
    const spec = aSpec({ nodeProfile: "2027-01", downloads, controlPlane: own, ...withPool(own) });
    const scripts = [
      workerScript(aWorkerBoot(spec)),
      installScript(aMasterBoot(spec)).text,
      kubeadmInitScript(aMasterBoot(spec)).text,
    ];
    const paths = new Set(scripts.join("\n").match(/(?<=^\s*(write_\w+|store) '?)\/[^' ]+/gm));
    assert.ok(paths.size > 15, [...paths].join());
    assert.deepEqual(
      [...paths].filter((path) => !refusalOf({ downloads, controlPlane: file(path) })),
      [],
    );
  });

  test("cannot be the folder of another, and has one text", () => {
    const files = { "/etc/a": { content: "" }, "/etc/a-b": { content: "" }, "/etc/a/b": { content: "" } };
    assert.match(
      refusalOf(withPool({ files })),
      /^\S+"\/etc\/a"\] is a file, but \/etc\/a\/b needs it as a folder[^\n]*$/,
    );
    assert.match(refusalOf(withPool({ files: { "/etc/a": {} } })), /has no text/);
    assert.match(refusalOf(withPool({ files: { "/etc/a": { content: "", mode: 420 } } })), /octal digits, in quotes/);
  });
});

describe("a secret on a machine", () => {
  const secretly = (secret) => ({
    downloads: { registryCredentials: { "example.com": { username: "robot", password: `${secret}1` } } },
    controlPlane: { files: { "/etc/own": { content: `${secret}2` } } },
    ...withPool({ azureOverrides: { virtualMachineProfile: { osProfile: { customData: `${secret}3` } } } }),
  });
  const planned = (secret, salt = "salt") => detach(aSpec(secretly(secret)), [`${secret}2`], salt).spec;

  test("is in no plan, and in no Run Command's text", () => {
    assert.doesNotMatch(JSON.stringify(planned("HUSH")), /HUSH/);
    const { text, secrets } = installScript(aMasterBoot(aSpec(secretly("HUSH"))));
    const forms = ["HUSH2", btoa("HUSH2"), btoa("robot:HUSH1")];
    assert.deepEqual(
      forms.filter((form) => text.includes(form)),
      [],
    );
    const sent = Object.values(secrets).map(atob).join();
    assert.deepEqual(
      forms.filter((form) => sent.includes(form)),
      [forms[0], forms[2]],
    );
  });

  test("replaces the machines when it changes, by a hash that cannot be guessed without the cluster's keys", () => {
    const hashes = [planned("HUSH"), planned("HUSH"), planned("OTHER"), planned("HUSH", "pepper")].map(revisionsOf);
    for (const slot of ["master-0", "pool-apps"]) assert.equal(new Set(hashes.map((each) => each[slot])).size, 3);
  });

  test("replaces none when it is only marked as a secret", () =>
    assert.deepEqual(revisionsOf(detach(aSpec(secretly("HUSH")), [], "salt").spec), revisionsOf(planned("HUSH"))));

  test("is not quoted in a refusal", () => {
    const downloads = { registryCredentials: { "example.com": "robot:HUSH" } };
    const refusal = refusalOf({
      downloads,
      ...withPool({ files: { "/etc/a": "HUSH", "/etc/b": { content: ["HUSH"] } } }),
    });
    assert.deepEqual([refusal.split("\n").length, refusal.includes("HUSH")], [3, false]);
  });
});

describe("a setting", () => {
  const sysctl = (sysctls) => withPool({ sysctls });
  const overrides = (azureOverrides) => withPool({ azureOverrides });
  for (const [title, same, other] of [
    [
      "the cgroup driver",
      ...["systemd", "cgroupfs"].map((cgroupDriver) => withPool({ kubeletConfig: { cgroupDriver } })),
    ],
    ["rotation", ...[true, false].map((rotateCertificates) => withPool({ kubeletConfig: { rotateCertificates } }))],
    [
      "the cloud provider",
      ...["external", "azure"].map((name) => ({ controlPlane: { controllerManagerArgs: { "cloud-provider": name } } })),
    ],
    ["anonymous requests", apiServer({ "anonymous-auth": true }), apiServer({ "anonymous-auth": false })],
    [
      "etcd's folder",
      ...["/var/lib/etcd", "/srv"].map((path) => ({ controlPlane: { etcdArgs: { "data-dir": path } } })),
    ],
    ["forwarding", sysctl({ "net.ipv4.ip_forward": 1 }), sysctl({ "net.ipv4.ip_forward": 0 })],
    ["the pool's label", ...["apps", "web"].map((name) => withPool({ nodeLabels: { "baton/pool": name } }))],
    ["spare machines", overrides({ overprovision: false }), overrides({ overprovision: true })],
    ["the upgrade policy", ...["Manual", "Rolling"].map((mode) => overrides({ upgradePolicy: { mode } }))],
  ])
    test(`of Baton's may be said again, but not changed: ${title}`, () => {
      assert.equal(refusalOf(same), "");
      assert.match(refusalOf(other), /^baton:\S+ is \S+, but .* Remove it\./);
    });

  for (const [title, keys, ...expected] of [
    [
      "a flag whose file no machine has",
      apiServer({ "admission-control-config-file": ADMISSION }),
      "error missing-file",
    ],
    ["one whose file is declared", apiServer({ "admission-control-config-file": ADMISSION }, file(ADMISSION))],
    [
      "one whose file only workers have",
      { ...apiServer({ "oidc-ca-file": ADMISSION }), ...withPool(file(ADMISSION)) },
      "error missing-file",
    ],
    [
      "one whose file the pod cannot see",
      apiServer({ "oidc-ca-file": "/srv/ca" }, file("/srv/ca")),
      "error missing-file",
    ],
    ["one that names a file of kubeadm's", apiServer({ "oidc-ca-file": "/etc/kubernetes/pki/ca.crt" })],
    ["the scheduler's missing file", { controlPlane: { schedulerArgs: { config: ADMISSION } } }, "error missing-file"],
    ["no authorization", apiServer({ "authorization-mode": "AlwaysAllow" }), "error unusable-setting"],
    ["none after RBAC", apiServer({ "authorization-mode": ["Node", "RBAC", "AlwaysAllow"] }), "error unusable-setting"],
    ["the usual authorization", apiServer({ "authorization-mode": "Node,RBAC" })],
    ["a list for a flag that takes one value", apiServer({ "event-ttl": ["1h", "2h"] }), "error unusable-setting"],
    ["a quota with a unit", { controlPlane: { etcdArgs: { "quota-backend-bytes": "8Gi" } } }, "error unusable-setting"],
    ["a flag that etcd lacks", { controlPlane: { etcdArgs: { "quota-bytes": "1" } } }, "error removed-setting"],
    ["three nodes in two zones", { controlPlane: { availabilityZones: [1, 2] } }, "warning zone-quorum"],
    ["a taint on every pool", withPool({ nodeTaints: ["a:NoSchedule"] }), "warning every-pool-tainted"],
    ["a taint on one of two", { nodePools: { apps: aPool({ nodeTaints: ["a:NoSchedule"] }), web: aPool() } }],
    [
      "an Arm size with an x64 image",
      withPool({ vmSize: "Standard_D4pds_v5", nodeImage: X64 }),
      "error image-architecture",
    ],
    ["an Arm size with the default image", withPool({ vmSize: "Standard_D4pds_v5" })],
    ["200 nodes with the default ranges", withPool({ count: 200 })],
    [
      "3,000 with an overlay",
      {
        network: { networkPlugin: "cilium" },
        nodePools: { a: aPool({ count: 1000 }), b: aPool({ count: 1000 }), c: aPool({ count: 1000 }) },
      },
    ],
  ])
    test(`gets ${expected.join() || "no finding"}: ${title}`, () => assert.deepEqual(findingsOf(keys), expected));

  test("that protects the kernel's defaults gets the values that the kubelet then demands", () => {
    const script = workerScript(aWorkerBoot(aSpec(withPool({ kubeletConfig: { protectKernelDefaults: true } }))));
    for (const line of ["vm.overcommit_memory = 1", "kernel.panic = 10", "kernel.panic_on_oops = 1"])
      assert.ok(script.includes(line), line);
  });

  test("that names a health check needs its program", () => {
    const files = { ...filesOf(), modeOf: (path) => ({ "./ok.sh": 0o755, "./plain.sh": 0o644 })[path] };
    const severityOf = (healthCheckCommand, isFinal = true) =>
      missingCommands(aSpec({ upgradeSettings: { healthCheckCommand } }), files, {
        findsCommand: (name) => ["sh", "curl"].includes(name),
        isFinal,
      })[0]?.severity;
    for (const command of ["./ok.sh -v", "A=1 curl -f x", "sh ./plain.sh", "$CHECK now", "(cd a && ./b)"])
      assert.equal(severityOf(command), undefined, command);
    for (const command of ["./gone.sh", "./plain.sh", "sh checks/gone.sh", "A=1 crul x"])
      assert.equal(severityOf(command), "error", command);
    assert.equal(severityOf("crul x", false), "warning");
  });
});

describe("azureOverrides", () => {
  const profile = (virtualMachineProfile) => withPool({ azureOverrides: { virtualMachineProfile } });
  const nic = (keys) => profile({ networkProfile: { networkInterfaceConfigurations: [keys] } });
  for (const [keys, words] of [
    [withPool({ azureOverrides: { proximityPlacmentGroup: {} } }), /Did you mean proximityPlacementGroup/],
    [withPool({ azureOverrides: { zoneBalance: "often" } }), /must be a boolean/],
    [withPool({ azureOverrides: { sku: { capacity: 5 } } }), /follows from vmSize and count/],
    [profile({ storageProfile: { osDisk: { diskSizeGB: 64 } } }), /follows from osDiskSizeGB/],
    [
      profile({ extensionProfile: { extensions: [{ name: "boot", protectedSettings: { a: "b" } }] } }),
      /joins each worker/,
    ],
    [profile({ extensionProfile: { extensions: [{ name: "own", type: "CustomScript" }] } }), /Use preJoinScriptFile/],
    [nic({ ipConfigurations: [{ subnet: { id: "/other" } }] }), /follows from subnetId/],
    [{ controlPlane: { azureOverrides: { priority: "Spot" } } }, /keeps etcd on machines/],
    [
      { controlPlane: { azureOverrides: { identity: { type: "SystemAssigned" } } } },
      /need their user-assigned identity/,
    ],
  ])
    test(`refuses with ${words.source}`, () => assert.match(refusalOf(keys), words));

  const merged = (own, override) => overridden(own, override, "", (known, merge) => merge(known));

  test("merges an item into Baton's own, and adds any other", () => {
    const own = {
      extensions: [{ name: "boot" }],
      dataDisks: [{ lun: 0, caching: "None" }],
      ipConfigurations: [{ name: "primary" }],
    };
    const override = {
      extensions: [{ name: "agent" }],
      dataDisks: [{ lun: 1 }, { lun: 0, toBeDetached: false }],
      ipConfigurations: [{ a: 1 }],
    };
    assert.deepEqual(merged(own, override), {
      extensions: [{ name: "boot" }, { name: "agent" }],
      dataDisks: [{ lun: 0, caching: "None", toBeDetached: false }, { lun: 1 }],
      ipConfigurations: [{ name: "primary", a: 1 }],
    });
  });

  test("keeps whatever it does not name", () => {
    const key = fc.constantFrom("a", "b", "c");
    const map = (value) => fc.dictionary(key, value, { noNullPrototype: true });
    check(
      fc.property(map(map(fc.nat())), map(map(fc.nat())), key, key, (own, override, outer, inner) =>
        assert.equal(merged(own, override)[outer]?.[inner], override[outer]?.[inner] ?? own[outer]?.[inner]),
      ),
    );
  });
});
