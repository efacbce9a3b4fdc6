#!/usr/bin/env bash
# The tour: runs demo.yaml on three nodes through a split, a migration and the loss of the first node
# with its disk, and times each pause.
# Exits 0 only if each of them met the running job, and the output equals that of an undisturbed run.
set -euo pipefail

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
program=$here/../../build/bin/meander
# The demo talks only to the nodes that it starts.
unset MEANDER_AT MEANDER_TLS MEANDER_TOKEN

die() {
  printf 'demo: %s\n' "$*" >&2
  exit 1
}

heading() { printf '\n== %s\n\n' "$*"; }

# Shows a command and runs it.
meander() {
  printf '$ meander %s\n' "$*"
  "$program" "$@" 2>&1
}

declare -A running=()

# start LOG ARGUMENT...: runs meander in the background, and sets $pid.
start() {
  : >"$1"
  "$program" "${@:2}" >>"$1" 2>&1 &
  pid=$!
  running[$pid]=1
}

# strike PID: kill -9. Fails if the process had already ended.
strike() {
  local status=0
  unset "running[$1]"
  { kill -9 "$1" && wait "$1"; } 2>/dev/null || status=$?
  ((status == 128 + 9))
}

clean_up() {
  for pid in "${!running[@]}"; do strike "$pid" || true; done
  rm -rf "$scratch"
}

# await LOG COMMAND...: until the command succeeds. Shows the log if that takes too long.
await() {
  local deadline=$((SECONDS + 20))
  until "${@:2}"; do
    ((SECONDS < deadline)) || die "gave up waiting for '${*:2}'. $1 says: $(<"$1")"
    sleep 0.02
  done
}

rows() { if [[ -f hourly.jsonl ]]; then wc -l <hourly.jsonl; else echo 0; fi; }

has_written_percent() { (($(rows) * 100 >= total * $1)); }

# Prints the longest time in ms for which the output did not grow, once it has grown after `enough` appears.
watch_output() {
  local size=0 previous now grew=${EPOCHREALTIME//[!0-9]/} longest=0 ending=false
  until $ending && ((size > previous)); do
    if [[ -e enough ]]; then ending=true; fi
    sleep 0.002
    previous=$size
    size=$(stat --format=%s hourly.jsonl)
    now=${EPOCHREALTIME//[!0-9]/}
    if ((now - grew > longest)); then longest=$((now - grew)); fi
    if ((size > previous)); then grew=$now; fi
    ((now - grew < 10000000)) || die "the output has not grown for 10 s"
  done
  echo $(((longest + 500) / 1000))
}

pauses=()

# timed WHAT COMMAND...: watches the output from just before the command until a second after it.
timed() {
  rm -f enough
  watch_output >pause &
  local watcher=$!
  running[$watcher]=1
  sleep 0.05
  "${@:2}"
  sleep 1
  (($(rows) < total)) || die "the job ended too soon to time '$1'"
  : >enough
  wait "$watcher"
  unset "running[$watcher]"
  printf -- '--> The output stood still for at most %d ms. %d of %d rows are written.\n' "$(<pause)" "$(rows)" "$total"
  pauses+=("$1" "$(<pause)")
}

# Each part has a folder of its own, with the same job file.
enter() {
  mkdir "$scratch/$1"
  cd "$scratch/$1"
  cp "$here/demo.yaml" .
}

run_undisturbed() {
  heading "1. Run it undisturbed, in one process and at full speed"
  enter undisturbed
  meander run demo.yaml --set gauges.rate=100000000
  total=$(rows)
  ((total > 0)) || die "the job wrote nothing"
  printf '\nIt wrote %d rows to hourly.jsonl. The first three:\n' "$total"
  head -n 3 hourly.jsonl
}

# Leaves the addresses that the node has logged in BASH_REMATCH.
has_ports() { [[ $(<"$1") =~ listens\ on\ ([0-9.:]+)\ and\ serves\ (http://[0-9.:]+) ]]; }

# start_node NAME ARGUMENT...: on free loopback ports.
start_node() {
  start "$1.log" node --name "$1" --data "$1" --files "$PWD" --listen 127.0.0.1:0 --http 127.0.0.1:0 "${@:2}"
  await "$1.log" has_ports "$1.log"
  printf 'Node %s is process %d, on %s\n' "$1" "$pid" "${BASH_REMATCH[1]}"
}

is_store_replicated() { [[ $("$program" status --json) == *'"store":"voter"'*'"store":"voter"'*'"store":"voter"'* ]]; }

start_on_nodes() {
  heading "2. Start it again, on three nodes"
  enter nodes
  start_node a
  local first=${BASH_REMATCH[1]}
  node_a=$pid
  start_node b --join "$first"
  export MEANDER_AT=${BASH_REMATCH[2]}
  start_node c --join "$first"
  await a.log is_store_replicated

  echo
  meander submit demo.yaml --set gauges.node=b --set high.node=b --set 'hourly.node=[b,c]' --set out.node=b
  await a.log has_written_percent 3
  printf '\nTo compare with, a second in which nothing is done to it:\n'
  timed "nothing" true
}

destroy_node_a() {
  printf '$ kill -9 %d; rm -r a\n' "$node_a"
  strike "$node_a" || die "node a had ended before the kill: $(<a.log)"
  rm -r a
}

disturb() {
  heading "3. Split the aggregate from two tasks into four, while records flow"
  timed "split" meander split demo/hourly --tasks 4
  heading "4. Migrate its tasks to node a"
  timed "migration" meander migrate demo/hourly --to a
  heading "5. Kill node a and erase its disk. It is the first node, the controller, and runs all four"
  timed "kill -9" destroy_node_a
  echo
  meander wait demo --timeout 20s
  echo
  meander status demo
  [[ $("$program" status demo --json) == *'"restarts":'[1-9]* ]] || die "the kill hit no task"
}

compare() {
  heading "6. Compare the two outputs"
  cd "$scratch"
  sha256sum {undisturbed,nodes}/hourly.jsonl
  [[ $(sha256sum <nodes/hourly.jsonl) == "$(sha256sum <undisturbed/hourly.jsonl)" ]] ||
    die "the output differs from the undisturbed run's"
  printf '\nByte-identical: none of the %d rows was lost, repeated or moved.\n\n' "$total"
  echo "The longest pause of the output file, which this script looked at every few milliseconds:"
  printf '  %-10s %5d ms\n' "${pauses[@]}"
  printf '\nTo write a job of your own, start from config/jobs/demo.yaml and docs/guide/jobs.md.\n'
}

(($# == 0)) || die "it takes no arguments"
[[ -x $program ]] || die "Meander is not built yet; ./dev demo builds it first"
scratch=$(mktemp -d -t meander-demo.XXXXXX)
trap clean_up EXIT

heading "The job: config/jobs/demo.yaml"
cat "$here/demo.yaml"
run_undisturbed
start_on_nodes
disturb
compare
