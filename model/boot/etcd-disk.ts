// etcd waits for every write to reach its disk, so it shares that disk with nothing.
import { step, writeFile } from "./script";
import { startUnits, writeBootUnit, writeProgram } from "./units";

export const ETCD_DISK_LUN = 0;
export const ETCD_FOLDER = "/var/lib/etcd";

const PROGRAM = "/usr/local/sbin/baton-etcd-disk";

// Azure's udev rules name a data disk by its LUN: in the first way on SCSI, and in the second on NVMe.
export const MOUNT_ETCD_DISK = `#!/bin/bash
set -euo pipefail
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
  writeBootUnit("baton-etcd-disk", "Mount etcd's disk", [PROGRAM]),
  // Without its data, etcd must not start.
  writeFile("/etc/systemd/system/kubelet.service.d/etcd-disk.conf", "[Unit]\nRequires=baton-etcd-disk.service\n"),
  startUnits("baton-etcd-disk"),
  // kubeadm wants the folder empty.
  `rmdir ${ETCD_FOLDER}/lost+found`,
  `chmod 700 ${ETCD_FOLDER}`,
);
