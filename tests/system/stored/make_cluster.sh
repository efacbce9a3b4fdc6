#!/usr/bin/env bash
# make_cluster.sh MEANDER LIBSERIES.so join|etcd ARCHIVE.tar.gz
#
# Kills a cluster of three nodes in the middle of its jobs, and packs the data folders with the jobs' files,
# for stored_cluster_test.cpp. Paths go through /proc/self/cwd, as in make.sh. Records hold addresses too,
# so all listen on a loopback address that nothing else uses, and the test takes the same.
set -euo pipefail

meander=$(realpath "$1")
plugin=$(realpath "$2")
store=$3
archive=$(realpath "$4")
case $store in
  join) host=127.200.0.1 ;;
  etcd) host=127.200.0.2 ;;
  *) echo "the store is join or etcd" >&2 && exit 2 ;;
esac
declare -A port=([a]=27100 [b]=27102 [c]=27104) running
ingest=$host:27110
mqtt_port=27111
etcd=http://$host:27112
export MEANDER_AT=$host:27101

common=$(dirname "$(realpath "$0")")/common.sh
scratch=$(mktemp -d)
trap '((${#running[@]} == 0)) || kill -KILL "${running[@]}"; rm -rf "$scratch"' EXIT
cd "$scratch"
# shellcheck source=tests/system/stored/common.sh
source "$common"

# end SIGNAL NAME...
end() {
  local signal=$1 name
  shift
  for name; do kill "-$signal" "${running[$name]}"; done
  for name; do
    wait "${running[$name]}" || true
    unset "running[$name]"
  done
}

call() { curl --silent --fail --noproxy '*' "$@"; }
answers() { call --output /dev/null "$@"; }
numbers() { seq --format='{"n":%g}' "$1" "$2"; }
post() { numbers "$2" "$3" | answers --header "Idempotency-Key: $1" --data-binary @- "$ingest"; }
send() { mosquitto_pub -h "$host" -p "$mqtt_port" -q 1 -t gauges/a -l; }
brokers_rest() { "$meander" broker status --json | jq --exit-status '.at_rest and (.brokers | length) == 3' >/dev/null; }
has_no_leases() { call --data '{}' "$etcd/v3/lease/leases" | jq --exit-status '.leases == null' >/dev/null; }

start_nodes() {
  local name flags
  for name in a b c; do
    flags=()
    [[ $name == c ]] || flags+=(--broker)
    if [[ $store == etcd ]]; then
      flags+=(--etcd "$etcd")
    elif [[ $name != a ]]; then
      flags+=(--join "$host:${port[a]}")
    fi
    "$meander" node --name $name --data $name.data --files . --plugin "$plugin" "${flags[@]}" \
      --listen "$host:${port[$name]}" --http "$host:$((port[$name] + 1))" &
    running[$name]=$!
  done
  for name in a b c; do await answers "$host:$((port[$name] + 1))/healthz"; done
}

# Growing the branch takes a checkpoint. What comes after it is in the origin log alone.
cat >ingest.yaml <<YAML
job: ingest
checkpoint_interval: 1h
components:
  in: {type: http_source, listen: "$ingest", node: b}
  sums: {type: aggregate, input: in, compute: {sum: "sum(n)"}, node: c}
  file: {type: file_sink, input: sums, path: /proc/self/cwd/ingest.jsonl, node: a}
YAML
cat >branch.yaml <<'YAML'
later_sums: {}
later_file: {type: file_sink, input: later_sums, path: /proc/self/cwd/branch.jsonl}
YAML

# A session of version 3.1.1 never expires, however old the archive gets.
cat >sensors.yaml <<YAML
job: sensors
checkpoint_interval: 1s
components:
  in:
    type: mqtt_source
    url: mqtt://$host:$mqtt_port
    topic: gauges/+
    version: 3.1.1
    node: c
    on_error: {dead_letter: /proc/self/cwd/sensors_bad.jsonl}
  sums: {type: aggregate, input: in, compute: {sum: "sum(n)"}}
  file: {type: file_sink, input: sums, path: /proc/self/cwd/sensors.jsonl}
YAML

cat >farmed.yaml <<'YAML'
job: farmed
checkpoint_interval: 1s
components:
  numbers: {type: generate, count: 600, rate: 100}
  farm: {type: map, input: numbers, fields: {m: "n + 1"}, tasks: 3, repeatable: false}
  sums: {type: aggregate, input: farm, compute: {sum: "sum(m)"}}
  file: {type: file_sink, input: sums, path: /proc/self/cwd/farmed.jsonl}
YAML

# A cluster refuses a node with another build of a running job's plug-in, so this job is stopped in mid-run.
cat >series.yaml <<'YAML'
job: series
checkpoint_interval: 1s
plugins: [series]
components:
  orders: {type: generate, count: 600, rate: 100, fields: {id: "n + 1", size: "n % 50 + 1", micros: "0"}}
  ones: {type: ones, input: orders}
  totals: {type: running_totals, input: ones, tasks: 2, node: b, operations: {parts: {tasks: 3, node: c}}}
  last: {type: last_total, input: totals}
  file: {type: file_sink, input: last, path: /proc/self/cwd/series.jsonl}
YAML

for job in stopped cancelled; do
  cat >$job.yaml <<YAML
job: $job
components:
  numbers: {type: generate, count: 300, rate: 100}
  sums: {type: aggregate, input: numbers, compute: {sum: "sum(n)"}}
  file: {type: file_sink, input: sums, path: /proc/self/cwd/$job.jsonl}
YAML
done

"$meander" run finite.yaml --data undisturbed
mv out expected

printf '%s\n' "listener $mqtt_port $host" "user $(id --user --name)" 'allow_anonymous true' 'persistence true' \
  'log_type subscribe' >mosquitto.conf
PATH=$PATH:/usr/sbin mosquitto -c mosquitto.conf 2>mosquitto.log &
running[mosquitto]=$!
if [[ $store == etcd ]]; then
  peer=http://$host:27113
  etcd --data-dir etcd.data --listen-client-urls "$etcd" --advertise-client-urls "$etcd" --listen-peer-urls "$peer" \
    --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer" 2>etcd.log &
  running[etcd]=$!
  await answers "$etcd/health"
fi
start_nodes
"$meander" broker join c
await brokers_rest

"$meander" subscribe "n IS NOT NULL" --durable numbers --count 0
"$meander" subscribe "river IS NOT NULL" --durable reports --count 0
"$meander" submit live.yaml
numbers 0 99 | "$meander" publish --id counter --at "$host:$((port[b] + 1))"
"$meander" subscribe "n IS NOT NULL" --durable numbers --count 40 >/dev/null
await has_lines live.jsonl 100

"$meander" submit ingest.yaml
await post first 0 9
await has_lines ingest.jsonl 10
"$meander" split ingest/sums --mode configuration --branch branch.yaml
await post second 10 19
await has_lines branch.jsonl 10

"$meander" submit sensors.yaml
await grep --quiet gauges/+ mosquitto.log
numbers 0 19 | send
await has_lines sensors.jsonl 20

"$meander" submit cancelled.yaml
"$meander" cancel cancelled
"$meander" submit stopped.yaml
await has_lines stopped.jsonl 50
"$meander" stop stopped

"$meander" submit series.yaml
await has_lines series.jsonl 50
"$meander" switch series/totals --to parts
await has_lines series.jsonl 150
"$meander" stop series

# Opening the folders again moves what they hold from the write-ahead logs into tables and blob files.
end KILL a b c
start_nodes
await brokers_rest
await post third 20 29

"$meander" submit finite.yaml
"$meander" split finite/totals --tasks 3 --why "for the history"
await has_lines out/totals.csv 200
"$meander" submit farmed.yaml
await has_lines farmed.jsonl 150
end KILL a b c
if has_lines out/totals.csv 550 || has_lines farmed.jsonl 550 || has_lines series.jsonl 550 || has_lines stopped.jsonl 300; then
  wc --lines out/totals.csv ./*.jsonl >&2
  echo "the nodes were killed too late; try again on a quieter machine" >&2
  exit 1
fi

# These wait in the source's session, which Mosquitto saves as it ends.
numbers 20 29 | send
end TERM mosquitto
kept=(mosquitto.db)
if [[ $store == etcd ]]; then
  await has_no_leases
  call --data '{"key": "AA==", "range_end": "AA==", "sort_target": "MOD", "sort_order": "ASCEND"}' \
    "$etcd/v3/kv/range" >etcd.json
  end TERM etcd
  kept+=(etcd.json)
fi
pack "$archive" {a,b,c}.data "${kept[@]}" expected out rain.csv sites.csv ./*.jsonl series.yaml stopped.yaml
