#!/usr/bin/env bash
# make.sh MEANDER LIBSAMPLE.so ARCHIVE.tar.gz
#
# Kills a node in the middle of three jobs, and packs its data folder with the jobs' files, for
# stored_folder_test.cpp. A job's record holds absolute paths, so the jobs name their files through
# /proc/self/cwd: that is wherever the archive is unpacked and the node is started.
set -euo pipefail

meander=$(realpath "$1")
plugin=$(realpath "$2")
archive=$(realpath "$3")
common=$(dirname "$(realpath "$0")")/common.sh
scratch=$(mktemp -d)
node=
trap '[[ -z $node ]] || kill -KILL "$node"; rm -rf "$scratch"' EXIT
cd "$scratch"
# shellcheck source=tests/system/stored/common.sh
source "$common"

# A job's record holds its plug-in's checksum. With a byte more, this one differs from every build that is tested.
{ cat "$plugin" && echo; } >libsample.so

start_node() {
  rm -f addresses
  "$meander" node --name a --data a.data --files . --broker --listen 127.0.0.1:0 --http 127.0.0.1:0 \
    --plugin libsample.so --address-file addresses &
  node=$!
  await has_lines addresses 1
  read -r _ MEANDER_AT <addresses
  export MEANDER_AT
}

kill_node() {
  kill -KILL "$node"
  wait "$node" || true
  node=
}

for part in 1 2; do
  {
    echo site,cfs
    for ((n = 0; n < (part == 1 ? 50 : 550); ++n)); do
      if ((n % 40 == 20)); then echo "s0,dry"; else echo "s$((n % 7)),$((n * n % 101 + n / 5))"; fi
    done
  } | gzip >"gauges-$part.csv.gz"
done

# A key of `timed` has had all its records when its timer is due, and four or five timers are pending at any time.
cat >typed.yaml <<'YAML'
job: typed
checkpoint_interval: 1s
plugins: [sample]
components:
  counter: {type: live_counter, count: 600, burst: 5, pause: 50ms}
  so_far: {type: sum_so_far, input: counter}
  stamped: {type: map, input: counter, time: at, fields: {n: n, key: "(n - n % 20) / 20", at: "n * 1000"}}
  timed: {type: timed_sum, input: stamped, after: 90s, tasks: 2}
  gauges:
    type: file_source
    path: /proc/self/cwd/gauges-*.csv.gz
    rate: 100
    types: {cfs: float}
    on_error: {dead_letter: /proc/self/cwd/typed/bad.jsonl}
  peaks: {type: new_peaks, input: gauges}
  so_far_file: {type: file_sink, input: so_far, path: /proc/self/cwd/typed/so_far.csv}
  timed_file: {type: file_sink, input: timed, path: /proc/self/cwd/typed/timed.csv}
  peaks_file: {type: file_sink, input: peaks, path: /proc/self/cwd/typed/peaks.csv}
YAML

"$meander" run typed.yaml --data undisturbed_typed --plugin libsample.so
mv typed expected_typed
"$meander" run finite.yaml --data undisturbed
mv out expected

start_node
"$meander" subscribe "n IS NOT NULL" --durable numbers --count 0
"$meander" subscribe "river IS NOT NULL" --durable reports --count 0
"$meander" submit live.yaml
seq --format='{"n":%g}' 0 99 | "$meander" publish --id counter
"$meander" subscribe "n IS NOT NULL" --durable numbers --count 40 >/dev/null
await has_lines live.jsonl 100

"$meander" submit finite.yaml
"$meander" submit typed.yaml
await has_lines out/totals.csv 100
"$meander" split finite/totals --tasks 3 --why "for the history"
# Opening the folder again moves what it holds from the write-ahead logs into tables and blob files.
kill_node
start_node
await has_lines out/totals.csv 380
await has_lines typed/so_far.csv 300
kill_node
if has_lines out/totals.csv 500 || has_lines typed/so_far.csv 550; then
  echo "the node was killed too late; try again on a quieter machine" >&2
  exit 1
fi

# Without gauges-1.csv.gz, which has been read, `gauges` can only go on from its saved position.
pack "$archive" a.data expected out live.jsonl rain.csv sites.csv expected_typed typed typed.yaml gauges-2.csv.gz
