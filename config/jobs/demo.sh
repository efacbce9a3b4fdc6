#!/usr/bin/env bash
# Runs demo.yaml three times: undisturbed, through kill -9, and on three nodes of which one dies.
# Exits 0 only if every kill struck while the job ran and the three outputs are the same.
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

rows() { if [[ -f daily.jsonl ]]; then wc -l <daily.jsonl; else echo 0; fi; }

has_written_percent() { (($(rows) * 100 >= total * $1)); }

# Each part has a folder of its own, with the same job file.
enter() {
  mkdir "$scratch/$1"
  cd "$scratch/$1"
  cp "$here/demo.yaml" .
}

run_undisturbed() {
  heading "1. Run it undisturbed"
  enter undisturbed
  meander run demo.yaml
  total=$(rows)
  ((total > 0)) || die "the job wrote nothing"
  printf '\nIt wrote %d rows to daily.jsonl. The first three:\n' "$total"
  head -n 3 daily.jsonl
}

run_with_kills() {
  heading "2. Run it in a new folder, and kill -9 it three times. The same command resumes it"
  enter killed
  local percent
  for percent in 25 50 75; do
    echo '$ meander run demo.yaml'
    start run.log run demo.yaml
    await run.log has_written_percent $percent
    strike "$pid" || die "the run had ended before the kill: $(<run.log)"
    (($(rows) < total)) || die "the kill came after the last row"
    cat run.log
    printf -- '--> kill -9 %d, with %d of %d rows written\n\n' "$pid" "$(rows)" "$total"
  done
  meander run demo.yaml
}

# Leaves the addresses that the node has logged in BASH_REMATCH.
has_ports() { [[ $(<"$1") =~ listens\ on\ ([0-9.:]+)\ and\ serves\ (http://[0-9.:]+) ]]; }

# start_node NAME ARGUMENT...: on free loopback ports.
start_node() {
  start "$1.log" node --name "$1" --data "$1" --files "$PWD" --listen 127.0.0.1:0 --http 127.0.0.1:0 "${@:2}"
  await "$1.log" has_ports "$1.log"
  printf 'Node %s is process %d, on %s\n' "$1" "$pid" "${BASH_REMATCH[1]}"
}

is_up() { [[ $("$program" status --json) == *"\"name\":\"$1\",\"state\":\"up\""* ]]; }

run_on_nodes() {
  heading "3. Run it on three nodes, and kill -9 one that runs a task of the aggregate"
  enter nodes
  start_node a
  local first=${BASH_REMATCH[1]}
  export MEANDER_AT=${BASH_REMATCH[2]}
  start_node b --join "$first"
  start_node c --join "$first"
  local victim=$pid
  await b.log is_up b
  await c.log is_up c

  echo
  meander submit demo.yaml --set gauges.node=a --set high.node=a --set 'daily.node=[b,c]' --set out.node=a
  await a.log has_written_percent 50
  strike "$victim" || die "node c had ended before the kill: $(<c.log)"
  local written
  written=$(rows)
  ((written < total)) || die "the kill came after the last row"
  printf -- '--> kill -9 %d (node c), with %d of %d rows written. It stays dead\n\n' \
    "$victim" "$written" "$total"
  meander wait demo --timeout 20s
  echo
  meander status demo
  [[ $("$program" status demo --json) == *'"restarts":'[1-9]* ]] || die "the kill hit no task"
}

compare() {
  heading "4. Compare the three outputs"
  cd "$scratch"
  sha256sum {undisturbed,killed,nodes}/daily.jsonl
  local part
  for part in killed nodes; do
    [[ $(sha256sum <$part/daily.jsonl) == "$(sha256sum <undisturbed/daily.jsonl)" ]] ||
      die "$part/daily.jsonl differs from the undisturbed output"
  done
  printf '\nByte-identical: through four kills, none of the %d rows was lost, repeated or moved.\n' "$total"
  echo "To write a job of your own, start from config/jobs/demo.yaml and docs/jobs.md."
}

(($# == 0)) || die "it takes no arguments"
[[ -x $program ]] || die "Meander is not built yet; ./dev demo builds it first"
scratch=$(mktemp -d -t meander-demo.XXXXXX)
trap clean_up EXIT

heading "The job: config/jobs/demo.yaml"
cat "$here/demo.yaml"
run_undisturbed
run_with_kills
run_on_nodes
compare
