#!/bin/bash
# Usage: router.sh SERVICES_ADDRESS PUBLIC_RANGE COMMAND...
# The first process of the router's namespaces. When COMMAND ends, so does every machine.
set -euo pipefail
services_address=$1
public_range=$2
shift 2
umask 022

echo 1 >/proc/sys/net/ipv4/ip_forward
echo 0 >/proc/sys/net/bridge/bridge-nf-call-iptables
for interfaces in all default; do
  echo 0 >/proc/sys/net/ipv4/conf/$interfaces/send_redirects
  echo 0 >/proc/sys/net/ipv4/conf/$interfaces/rp_filter
done

ip -batch - <<END
link set lo up
link add br0 address 02:00:00:00:00:01 type bridge
link set br0 up
address add $services_address/32 dev br0
route add $public_range dev br0 src $services_address
route add unreachable 169.254.0.0/16
END

# The shell stays, to reap orphans.
"$@" || exit
