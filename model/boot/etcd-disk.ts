// etcd waits for every write to reach its disk, so it shares that disk with nothing.
import { step } from "./script";
import { extendKubeletUnit, writeProgram } from "./units";

export const ETCD_DISK_LUN = 0;
export const ETCD_FOLDER = "/var/lib/etcd";

const PROGRAM = "/usr/local/sbin/baton-etcd-disk";

// Azure's udev rules name a data disk by its LUN: in the first way on SCSI, and in the second on NVMe.
export const MOUNT_ETCD_DISK = `#!/bin/bash
set -euo pipefail
if mountpoint -q ${ETCD_FOLDER}; then exit 0; fi
for _ in $(seq 120); do
  for disk in /dev/disk/azure/scsi1/lun${ETCD_DISK_LUN} /dev/disk/azure/data/by-lun/${ETCD_DISK_LUN}; do
    [ -e "$disk" ] || continue
    if [ "\${1:-}" = format ]; then exec mkfs.ext4 -q "$disk"; fi
    mkdir -p ${ETCD_FOLDER}
    exec mount -t ext4 "$disk" ${ETCD_FOLDER}
  done
  sleep 1
done
echo "No data disk is attached at LUN ${ETCD_DISK_LUN}."
exit 1
`;

export const ETCD_DISK_STEP = step(
  "mount etcd's disk",
  writeProgram(PROGRAM, MOUNT_ETCD_DISK),
  `${PROGRAM} format`,
  PROGRAM,
  // Without its data, etcd must not start. systemd never retries a failed dependency, but it does retry the kubelet, so
  // a disk may come at any time.
  extendKubeletUnit("baton-etcd-disk", `[Service]\nExecStartPre=${PROGRAM}\nTimeoutStartSec=150\n`),
  // kubeadm wants the folder empty.
  `rmdir ${ETCD_FOLDER}/lost+found`,
  `chmod 700 ${ETCD_FOLDER}`,
  // The CIS Kubernetes Benchmark asks for this owner. kubeadm still runs etcd as root.
  "id etcd >/dev/null 2>&1 || useradd --system --user-group --no-create-home --shell /usr/sbin/nologin etcd",
  `chown etcd:etcd ${ETCD_FOLDER}`,
);
