#!/usr/bin/env bash
# Runs a command beside a two-node Slurm cluster, in a network namespace that has only loopback.
# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
set -euo pipefail

if [ -z "${IN_CLUSTER_NAMESPACE:-}" ]; then
  IN_CLUSTER_NAMESPACE=1 exec unshare --net "$0" "$@"
fi
ip link set lo up
# Slurm's name lookups need an address that is not 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

folder=$(mktemp -d)
chmod 755 "$folder"
daemons=()
stop() {
  scancel --quiet --user root || true
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$folder"
}
trap stop EXIT

host=$(hostname -s)
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_interval=1
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool-%n
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/%n.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/%n.log
NodeName=one NodeHostname=$host NodeAddr=127.0.0.1 Port=17001 CPUs=1
NodeName=two NodeHostname=$host NodeAddr=127.0.0.1 Port=17002 CPUs=1
PartitionName=main Nodes=one,two Default=YES
CONF
mkdir "$folder"/{state,spool-one,spool-two}

mungekey --create --keyfile "$folder/munge.key"
munged --foreground --key-file "$folder/munge.key" --socket "$folder/munge.socket" \
  --pid-file "$folder/munge.pid" --seed-file "$folder/munge.seed" 2>"$folder/munge.log" &
daemons+=($!)
for _ in $(seq 100); do [ -S "$folder/munge.socket" ] || sleep 0.1; done
slurmctld -D 2>/dev/null &
daemons+=($!)
for node in one two; do
  slurmd -D -N $node 2>/dev/null &
  daemons+=($!)
done

ready() { [ "$(sinfo --noheader --states=idle --format=%D 2>/dev/null)" = 2 ]; }
for _ in $(seq 60); do ready || sleep 0.5; done
ready || { tail -n 20 "$folder"/*.log; exit 1; }

"$@"
