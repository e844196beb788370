#!/bin/bash
# Usage: boot.sh DISK BASE_IMAGE PROGRAMS HOST_NAME
# The first process of a machine's namespaces: assembles its file system, and becomes systemd.
set -euo pipefail
disk=$1 base_image=$2 programs=$3 host_name=$4
root=$disk/root

mount() { command mount --no-mtab "$@"; }

mount_disk() {
  # Short relative paths keep a comma or colon in the cache's path out of the options.
  cd "$disk"
  ln -sfn "$base_image" base
  mount -t overlay overlay -o lowerdir=base,upperdir=upper,workdir=work,index=off "$root"
  mkdir -p "$root"/{var/lib/containerd,var/lib/waagent,opt/sandbox}
  # Containers' overlays cannot lie on another overlay.
  mount --bind containerd "$root/var/lib/containerd"
  mount --bind agent "$root/var/lib/waagent"
  mount --bind -o ro "$programs" "$root/opt/sandbox"
  mount -t tmpfs -o mode=755 tmpfs "$root/run"
  mkdir -p "$root/run/systemd/resolve" "$root/run/sandbox"
  cp "$root/etc/resolv.conf" "$root/run/systemd/resolve/resolv.conf"
}

# Shows the machine a private file in place of one of the kernel's.
pretend() {
  local file=$root/run/sandbox/${1//\//-}
  echo "$2" >"$file"
  if [[ -e $root/proc/$1 ]]; then mount --bind "$file" "$root/proc/$1"; fi
}

mount_proc() {
  mount -t proc proc "$root/proc"
  # Only the network's settings belong to the machine. The rest are the host's.
  mount --bind "$root/proc/sys" "$root/proc/sys"
  mount --bind "$root/proc/sys/net" "$root/proc/sys/net"
  mount -o remount,bind,ro "$root/proc/sys"
  pretend sys/fs/inotify/max_user_instances 128
  pretend sys/fs/inotify/max_user_watches 8192
  pretend sys/kernel/panic 10
  pretend sys/kernel/panic_on_oops 1
  pretend sys/kernel/keys/root_maxkeys 1000000
  pretend sys/kernel/keys/root_maxbytes 25000000
  pretend sys/vm/max_map_count 65530
  pretend sys/vm/overcommit_memory 1
  pretend sys/vm/panic_on_oom 0
  pretend swaps "Filename Type Size Used Priority"
}

mount_sys() {
  local cgroups=$root/sys/fs/cgroup
  mount -t sysfs -o ro sysfs "$root/sys"
  if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
    mount -t cgroup2 cgroup2 "$cgroups"
    return
  fi
  mount -t tmpfs -o mode=755 tmpfs "$cgroups"
  while IFS=: read -r _ controllers _; do
    local name=${controllers#name=}
    mkdir "$cgroups/${name:-unified}"
    case $controllers in
      "") mount -t cgroup2 cgroup2 "$cgroups/unified" ;;
      name=*) mount -t cgroup -o "none,$controllers" cgroup "$cgroups/$name" ;;
      *) mount -t cgroup -o "$controllers" cgroup "$cgroups/$name" ;;
    esac
    if [[ $name == *,* ]]; then
      for controller in ${name//,/ }; do ln -s "$name" "$cgroups/$controller"; done
    fi
  done </proc/self/cgroup
  pin_pod_slices "$cgroups/devices"
}

# On v1, systemd prunes this hierarchy while the kubelet makes its first pods' cgroups, and a pod that loses
# the race starts ten seconds late. A cgroup that holds a mount point cannot be pruned.
pin_pod_slices() {
  for class in burstable besteffort; do
    local pin=$1/kubepods.slice/kubepods-$class.slice/pin
    mkdir -p "$pin"
    mount -t tmpfs -o ro,size=4k pin "$pin"
  done
}

mount_dev() {
  mount -t tmpfs -o mode=755 tmpfs "$root/dev"
  cp -a /dev/{null,zero,full,random,urandom,tty} "$root/dev/"
  mkdir "$root"/dev/{pts,shm}
  mount -t devpts -o newinstance,ptmxmode=0666,mode=0620,gid=5 devpts "$root/dev/pts"
  mkdir -p "$root/dev/disk/azure"
  ln -s /var/lib/sandbox-disks "$root/dev/disk/azure/scsi1"
  ln -s pts/ptmx "$root/dev/ptmx"
  # The kubelet insists on a kernel log. A FIFO there would hang systemd.
  ln -s null "$root/dev/kmsg"
}

# This /proc is still the router's, so it gives the id by which the router knows this process.
read -r pid _ </proc/self/stat
echo "$pid" >"$disk/pid"
echo "$host_name" >/proc/sys/kernel/hostname

mount_disk
mount_proc
mount_sys
mount_dev

cd "$root"
pivot_root . mnt
export PATH=/usr/sbin:/usr/bin
hash -r
umount --no-mtab --lazy /mnt
mount --make-rshared /
exec env -i container=other /lib/systemd/systemd
