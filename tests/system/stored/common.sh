# shellcheck shell=bash
# What make.sh and make_cluster.sh share. Sourcing it writes the jobs `finite` and `live`, with their input,
# to the working folder.

await() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || { echo "waited in vain for: $*" >&2 && exit 1; }
    sleep 0.02
  done
}

has_lines() { [[ -f $1 ]] && (($(wc -l <"$1") >= $2)); }

pack() { tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --file "$@"; }

{
  echo site,at,mm
  for ((n = 0; n < 600; ++n)); do echo "s$((n % 7)),$((n * 1000)),$((n * n % 101))"; done
} >rain.csv
{
  echo site,river
  for ((n = 0; n < 7; ++n)); do echo "s$n,r$((n % 3))"; done
} >sites.csv

# No output depends on how the input is cut into steps.
cat >finite.yaml <<'YAML'
job: finite
checkpoint_interval: 1s
components:
  rain: {type: file_source, path: /proc/self/cwd/rain.csv, time: at, rate: 100}
  flow:
    type: generate
    count: 600
    rate: 100
    time: at
    fields: {site: "'s' || CAST(n % 7 AS TEXT)", at: "(n + 70) * 1000", cfs: "n * 3 % 50"}
  named: {type: lookup, input: rain, table: /proc/self/cwd/sites.csv, key: site}
  totals: {type: aggregate, input: named, key: [river, site], compute: {mm: "sum(mm)"}}
  hopping:
    type: aggregate
    input: named
    key: river
    window: {size: 200s, every: 50s}
    tasks: 2
    compute:
      records: "count(*)"
      mean: "round(avg(mm), 3)"
      least: "min(site)"
      most: "max(mm)"
      kinds: "count(DISTINCT mm)"
      earliest: "first(mm)"
      latest: "last(site)"
      spread: "round(stddev(mm), 3)"
      median: "approx_percentile(mm, 0.5)"
  sessions: {type: aggregate, input: rain, key: mm, window: {gap: 60s}, compute: {records: "count(*)"}}
  paired: {type: join, input: [rain, flow], key: site, within: 70s, kind: left, fields: [cfs]}
  pairs:
    type: aggregate
    input: paired
    key: site
    window: all
    compute: {pairs: "count(*)", product: "sum(mm * cfs)"}
  totals_file: {type: file_sink, input: totals, path: /proc/self/cwd/out/totals.csv}
  hopping_file: {type: file_sink, input: hopping, path: /proc/self/cwd/out/hopping.jsonl}
  sessions_file: {type: file_sink, input: sessions, path: /proc/self/cwd/out/sessions.jsonl, roll: {size: 8KB}}
  pairs_file: {type: file_sink, input: pairs, path: /proc/self/cwd/out/pairs.json}
  reports: {type: publish, input: hopping}
policies:
  - {type: balance, advise: true}
YAML

# No checkpoint follows the first, so this job's records are in its origin log and its state is not saved.
cat >live.yaml <<'YAML'
job: live
checkpoint_interval: 1h
components:
  events: {type: subscribe, where: "n IS NOT NULL"}
  sums: {type: aggregate, input: events, compute: {sum: "sum(n)"}}
  file: {type: file_sink, input: sums, path: /proc/self/cwd/live.jsonl}
YAML
