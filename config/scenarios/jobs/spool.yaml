# No source can scan for the later of two joined times, so the pairs wait in a spool.
job: spool
step_records: 500
components:
  left: {type: generate, count: 200000, rate: 100000, fields: {key: "n % 97", t: "n * 10"}, time: t, node: n2}
  right: {type: generate, count: 200000, rate: 100000, fields: {key: "n % 97", u: "n * 10 + 3"}, time: u}
  pairs: {type: join, input: [left, right], key: key, within: 5ms, tasks: 2}
  timed: {type: map, input: pairs, fields: {at: "greatest(t, u)"}, time: at, time_format: "%Q", node: n1}
  counts: {type: aggregate, input: timed, key: key, window: {size: 10s}, compute: {n: "count(*)"}, tasks: 2}
  out: {type: file_sink, input: counts, path: spool.jsonl, node: n2}
