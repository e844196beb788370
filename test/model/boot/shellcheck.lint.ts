import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { BACKUP_SCRIPT } from "../../../model/boot/backup";
import { MOUNT_ETCD_DISK } from "../../../model/boot/etcd-disk";
import { defragmentScript } from "../../../model/boot/etcd-space";
import { examineScript } from "../../../model/boot/examine";
import { CREDENTIAL_SCRIPT } from "../../../model/boot/image-pulls";
import {
  dropSnapshotKeysScript,
  printLogsScript,
  renewScript,
  stopApiServerScript,
} from "../../../model/boot/maintenance";
import { kubeadmInitScript, installScript, joiningScript, restoringScript } from "../../../model/boot/master";
import { readFilesScript } from "../../../model/boot/read-files";
import { unpackingScript } from "../../../model/boot/restore";
import { approverScript } from "../../../model/boot/serving-certificates";
import { workerScript } from "../../../model/boot/worker";
import { RELEASES } from "../../../model/kubernetes/releases";
import { LABELLER_SCRIPT, labellerScript } from "../../../model/boot/node-labels";
import { ensureLinter } from "../../../sandbox/toolchain/linters";
import { aMasterBoot, aSpec, aWorkerBoot, withPool } from "../../support/model";

// Single quotes around `$` are deliberate: the scripts write systemd units.
const OPTIONS = ["--norc", "--exclude=SC2016", "-"];

for (const { minor, suggestedPatch } of RELEASES) {
  const own = { files: { "/etc/own": { content: "text" } }, sysctls: { "vm.swappiness": 1 } };
  const pool = withPool({ ...own, nodeLabels: { "example.com/tier": "apps" }, nodeTaints: ["gpu=true:NoSchedule"] });
  const spec = aSpec({ kubernetesVersion: suggestedPatch, controlPlane: own, ...pool });
  const boot = aMasterBoot(spec);
  const scripts = {
    worker: workerScript(aWorkerBoot(spec)),
    install: installScript(boot).text,
    initializing: kubeadmInitScript(boot).text,
    joining: joiningScript(boot, "10.20.0.5", "abcdef.0123456789abcdef").text,
    approver: approverScript(boot),
    backup: BACKUP_SCRIPT,
    labeller: LABELLER_SCRIPT,
    installingLabeller: labellerScript("plan").text,
    credential: CREDENTIAL_SCRIPT,
    disk: MOUNT_ETCD_DISK,
    stop: stopApiServerScript().text,
    logs: printLogsScript().text,
    renew: renewScript().text,
    restoring: restoringScript(boot, []).text,
    joiningWithBundle: joiningScript(
      { ...boot, keys: { ...boot.keys, clusterCas: [...boot.keys.clusterCas, ...boot.keys.etcdCas] } },
      "10.20.0.5",
      "token",
    ).text,
    droppingKeys: dropSnapshotKeysScript(boot.keys).text,
    readingFiles: readFilesScript(["/etc/a", "/etc/b"], "password").text,
    unpacking: unpackingScript(boot, "https://storage.example.com/snapshot?sig=secret", ["line"]).text,
    examining: examineScript("true", "id", "key").text,
    shrink: defragmentScript("shrink", 2 ** 31).text,
    disarm: defragmentScript("disarm", 2 ** 31).text,
  };
  for (const [name, input] of Object.entries(scripts)) {
    test(`the ${name} script for ${minor} passes shellcheck`, async () => {
      const { status, stdout, stderr, error } = spawnSync(await ensureLinter("shellcheck"), OPTIONS, {
        input,
        encoding: "utf8",
      });
      assert.ifError(error);
      assert.equal(status, 0, stdout + stderr);
    });
  }
}
