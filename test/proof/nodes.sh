#!/usr/bin/env bash
# nodes.sh BUILD: three hosts, as network namespaces with names and local disks of their own. Each
# job loses something, and must finish unattended under ftmr-run with the right bytes. Needs root.
set -euo pipefail
if [[ -z ${INSIDE_NAMESPACE:-} ]]; then # Nothing that follows can reach, or outlast, this machine's own.
    INSIDE_NAMESPACE=1 exec unshare --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi
BUILD=$(realpath "$1")
ROOT=$(realpath "$(dirname "$0")/../..")
# shellcheck source=test/lib.sh
source "$ROOT/test/lib.sh"
unset OMPI_MCA_btl_tcp_if_include OMPI_MCA_oob_tcp_if_include
enter_scratch

mount -t tmpfs none /run
ip link set lo up
ip link add switch type bridge
ip addr add 10.77.0.254/24 dev switch
ip link set switch up
echo "127.0.0.1 localhost
10.77.0.254 $(hostname)" >hosts
for node in 1 2 3; do
    ip netns add "node$node"
    ip link add "port$node" type veth peer name eth0 netns "node$node"
    ip link set "port$node" master switch
    ip -n "node$node" addr add "10.77.0.$node/24" dev eth0
    ip -n "node$node" link set lo up
    ip -n "node$node" link set eth0 up
    echo "10.77.0.$node node$node" >>hosts
done
mount --bind hosts /etc/hosts
mkdir local

# In place of ssh. A node whose link is down cannot be reached.
cat >remote <<END
#!/bin/sh
while [ "\${1#-}" != "\$1" ]; do shift; done
node=\$1
shift
ip link show "port\${node#node}" | grep -q ',UP' || exit 255
exec ip netns exec "\$node" unshare --uts sh -c "hostname \$node; mount -t tmpfs none $scratch/local; \$*"
END
chmod +x remote

ranks_on() { comm -12 <(ip netns pids "$1" | sort) <(ranks_below "$launcher" pagerank | sort); }
lose_a_rank() { ranks_on node2 | head -n 1 | xargs kill -KILL; }
lose_all_ranks_of_a_node() { ranks_on node1 | xargs kill -KILL; }
lose_a_link() { ip link set port3 down; }
lose_a_node_and_its_disk() {
    ip link set port2 down
    ip netns pids node2 | xargs kill -KILL
}

graph 12
arguments=(--iterations 300 graph)
launch 1 pagerank -o first "${arguments[@]}"
for backend in ulfm-wc abort-restart; do
    for loss in lose_a_rank lose_all_ranks_of_a_node lose_a_node_and_its_disk lose_a_link; do
        [[ $loss =~ ${ONLY:-.} ]] || continue
        for node in 1 2 3; do ip link set "port$node" up; done
        sleep 2 # Until the switch forwards again.
        ip -all netns exec ip neighbour flush all >/dev/null
        ip neighbour flush all
        rm -rf out
        FTMR_LOCAL_DIR=$scratch/local FTMR_CHECKPOINT_INTERVAL=0.2s timeout -k 2 "${LIMIT:-120}" "$BUILD/ftmr-run" -n 6 --tcp --timeout 4s \
            --hosts node1,node2,node3 --mpi-options "--prtemca plm_ssh_agent $scratch/remote --prtemca plm_ssh_no_tree_spawn 1 --mca mpi_yield_when_idle 1" \
            "$BUILD/$backend/pagerank" -o out "${arguments[@]}" &>errors &
        launcher=$!
        eventually has_journal
        "$loss"
        wait "$launcher" || fail "$backend, $loss: $(cat errors)"
        same first out
        said ' died; |starting again'
        echo "ok  $backend, ${loss//_/ }: $(grep -aE '^ftmr(-run)?: .*(died|left out|starting again)' errors | cut -d';' -f1 | cut -d: -f2- | paste -sd';')"
    done
done
