#!/bin/bash
# The first process of a lab: holds its bridge and starts its nodes. Every other process of the lab
# is in this PID namespace or below it, so killing this one ends them all.
#   hub.sh NETWORK COUNT     in the lab's directory
set -euo pipefail
(($$ == 1)) || { echo "hub.sh runs only in namespaces of its own: use python -m tests.lab" >&2; exit 2; }
network=$1
count=$2

# /proc is still the machine's, so this is the process as the machine knows it.
read -r stat </proc/self/stat
echo "$stat" >hub/stat

ip link set lo up
if [[ -d /proc/sys/net/ipv6 ]]; then
    echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6 # keeps idle byte counters still
fi
ip link add br0 up type bridge mcast_snooping 0
ip addr add "$network.254/24" dev br0

for ((number = 1; number <= count; number++)); do
    (
        cd "node$number"
        unshare --net --mount --uts --ipc --pid --fork "${0%/*}/node.sh" "$network" "$number" "${stat%% *}" >log 2>&1 ||
            touch failed
    ) &
done
exec env --ignore-signal=CHLD sleep infinity # the kernel then reaps orphans
