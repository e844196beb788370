import assert from "node:assert/strict";
import { test } from "node:test";
import { workerScript } from "../../../model/boot/worker";
import { parseStack } from "../../../model/config/parse";
import { endOfLifeOf } from "../../../model/kubernetes/end-of-life";
import { addonImages } from "../../../model/kubernetes/images";
import { NODE_PROFILES, WITHOUT_PROFILE } from "../../../model/kubernetes/node-profiles";
import { RELEASES, supportsContainerd } from "../../../model/kubernetes/releases";
import { isNewer, minorOf } from "../../../model/kubernetes/versions";
import { digest } from "../../../model/util/text";
import { aSpec, aWorkerBoot, stackKeys } from "../../support/model";

test("a released profile never changes, as that would replace machines", () => {
  const image = (version) => `Canonical:ubuntu-24_04-lts:server:24.04.${version}`;
  assert.deepEqual(WITHOUT_PROFILE, { runc: "1.3.5", cniPlugins: "1.9.1", nodeImage: image("202606060") });
  assert.deepEqual(NODE_PROFILES["2026-12"], {
    containerd: "2.3.4",
    runc: "1.4.3",
    cniPlugins: "1.9.1",
    nodeImage: image("202611170"),
  });
  // A template hash has only the name of a profile's defaults, so an edit of them would leave machines that differ.
  assert.equal(digest(NODE_PROFILES["2027-01"], 12), "4b7e62ac5263");
});

test("each profile's containerd fits every Kubernetes minor", () => {
  for (const { containerd } of Object.values(NODE_PROFILES))
    for (const release of RELEASES) assert.ok(supportsContainerd(release, containerd), release.minor);
});

test("every runtime that Baton pins has a known end of life", () => {
  for (const pins of [WITHOUT_PROFILE, ...Object.values(NODE_PROFILES), ...RELEASES])
    for (const name of ["containerd", "runc"].filter((name) => pins[name]))
      assert.ok(endOfLifeOf(name, minorOf(pins[name])), `${name} ${pins[name]}`);
});

test("every cloud provider that can wait for Azure to list a new machine is pinned at a patch that does", () => {
  const firstThatWaits = { "1.33": "1.33.15", "1.34": "1.34.12", "1.35": "1.35.7", "1.36": "1.36.3" };
  for (const [minor, patch] of Object.entries(firstThatWaits))
    assert.ok(!isNewer(patch, RELEASES.find((release) => release.minor === minor).cloudProvider), minor);
});

test("machines download the profile's versions, unless componentVersions names others", () => {
  const versionsIn = (keys) => [
    ...new Set(workerScript(aWorkerBoot(aSpec(keys))).match(/(?<=releases\/download\/v)[\d.]+/g)),
  ];
  assert.deepEqual(versionsIn({}), ["2.2.4", "1.3.5", "1.9.1"]);
  assert.deepEqual(versionsIn({ nodeProfile: "2026-12" }), ["2.3.4", "1.4.3", "1.9.1"]);
  const componentVersions = { runc: "1.3.5", cniPlugins: "1.9.2" };
  assert.deepEqual(versionsIn({ nodeProfile: "2026-12", componentVersions }), ["2.3.4", "1.3.5", "1.9.2"]);
});

test("componentVersions sets the addons' images", () => {
  const { componentVersions } = aSpec({ componentVersions: { coreDns: "1.14.6", cloudProvider: "1.35.8" } });
  const tags = Object.values(addonImages("1.35.9", componentVersions)).map((image) => image.split(":")[1]);
  assert.deepEqual(tags, ["v1.35.9", "v1.35.8", "v1.35.8", "v1.14.6"]);
});

test("a profile that does not exist is refused with those that do", () => {
  const { findings } = parseStack(stackKeys({ nodeProfile: "2027-06" }), {});
  assert.match(findings[0].message, /baton:nodeProfile is "2027-06".*2026-12/);
});
