#!/bin/bash
# Usage: plug-in.sh PORT MAC ADDRESS/LENGTH GATEWAY COMMAND...
# Runs in a machine's new network namespace: wires it to the bridge of its parent process, and becomes COMMAND.
set -euo pipefail
port=$1 mac=$2 address=$3 gateway=$4
shift 4

# As on Azure, even a neighbour is reached through the gateway. So a load balancer sees both halves of every flow.
ip -batch - <<END
link set lo up
link add eth0 address $mac type veth peer name $port netns $PPID
address add $address dev eth0 noprefixroute
link set eth0 up
route add $gateway dev eth0
route add default via $gateway
route add unreachable 169.254.0.0/16
END
nsenter --target "$PPID" --net ip link set "$port" master br0 up
exec "$@"
