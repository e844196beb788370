import assert from "node:assert/strict";
import { describe, test } from "node:test";
import fc from "fast-check";
import { NEWEST_PROFILE } from "../../../model/kubernetes/node-profiles";
import { findRelease, releaseOf, RELEASES } from "../../../model/kubernetes/releases";
import {
  distinctVersions,
  isNewer,
  minorOf,
  minorsBetween,
  nextMinorOf,
  reportedVersion,
  versionOfImage,
} from "../../../model/kubernetes/versions";
import { applyRules } from "../../../model/rules";
import { errorsIn } from "../../../model/util/finding";
import { aSpec, check, NOW, runningOf } from "../../support/model";

const MINORS = ["1.32", "1.33", "1.34", "1.35", "1.36", "1.37"];

describe("versions", () => {
  test("parts compare as numbers, not as text", () => {
    assert.equal(isNewer("1.35.10", "1.35.9"), true);
    assert.equal(isNewer("1.35.9", "1.35.9"), false);
    assert.deepEqual(distinctVersions(["1.35.10", undefined, "1.9.0", "1.35.9", "1.35.10"]), [
      "1.9.0",
      "1.35.9",
      "1.35.10",
    ]);
  });

  test("the distance in minors ignores patches, has a sign, and is endless across majors", () => {
    assert.equal(minorsBetween("1.35.9", "1.36.0"), 1);
    assert.equal(minorsBetween("1.35.0", "1.33.9"), -2);
    assert.equal(minorsBetween("1.35.9", "2.35.9"), Infinity);
    assert.equal(minorsBetween("2.0.0", "1.35.9"), -Infinity);
    assert.equal(minorOf("1.30.4"), "1.30");
    assert.equal(nextMinorOf("1.39.4"), "1.40");
  });

  test("a version is read from a program's report or an image's tag, never from a registry's port", () => {
    assert.equal(reportedVersion("v1.35.9+build.7"), "1.35.9");
    assert.equal(reportedVersion(undefined), undefined);
    assert.equal(versionOfImage("registry.k8s.io/etcd:3.6.17-0"), "3.6.17");
    assert.equal(versionOfImage("example.com:5000/kube-proxy:v1.35.9@sha256:12ab"), "1.35.9");
    assert.equal(versionOfImage("example.com:5000/kube-proxy"), undefined);
  });
});

describe("the release table", () => {
  for (const minor of MINORS) {
    test(`${minor} has every pin`, () => {
      const release = findRelease(minor);
      for (const pin of ["suggestedPatch", "etcd", "coreDns", "containerd", "cloudProvider"]) {
        assert.match(release[pin], /^\d+\.\d+\.\d+$/, pin);
      }
      assert.match(release.pause, /^\d+\.\d+(\.\d+)?$/);
      assert.match(release.kubeadmApiVersion, /^kubeadm\.k8s\.io\/v1/);
      assert.ok(Number.isFinite(Date.parse(release.endOfLife)));
      assert.equal(minorOf(release.cloudProvider), minor);
    });
  }

  test("any patch of a known minor is accepted, and takes that minor's row", () => {
    check(
      fc.property(fc.constantFrom(...MINORS), fc.nat(999), (minor, patch) => {
        const kubernetesVersion = `${minor}.${patch}`;
        assert.equal(releaseOf(kubernetesVersion).minor, minor);
        assert.deepEqual(errorsIn(applyRules({ spec: aSpec({ kubernetesVersion }), now: NOW })), []);
      }),
    );
  });

  test("an unknown minor takes the nearest row", () => {
    assert.equal(releaseOf("1.20.0"), RELEASES[0]);
    assert.equal(releaseOf("1.99.0"), RELEASES.at(-1));
  });

  for (const [index, to] of RELEASES.slice(1).entries()) {
    const from = RELEASES[index];
    test(`with defaults, going from ${from.minor} to ${to.minor} passes every rule`, () => {
      const spec = aSpec({
        kubernetesVersion: to.suggestedPatch,
        nodeProfile: NEWEST_PROFILE,
        apiServer: { authorizedIpRanges: ["203.0.113.0/24"] },
      });
      assert.deepEqual(
        applyRules({ spec, running: runningOf({ kubernetesVersion: from.suggestedPatch }), now: NOW }),
        [],
      );
    });
  }
});

test("an image named only by digest has no version", () =>
  assert.equal(versionOfImage("registry.k8s.io/etcd@sha256:12ab"), undefined));
