# Windowed sums, with tasks on each of three nodes.
job: sums
components:
  numbers: {type: generate, count: 20000, fields: {n: n, key: "n % 16", t: "n * 10"}, time: t, node: n2}
  sums:
    type: aggregate
    input: numbers
    key: key
    window: {size: 1s}
    compute: {records: "count(*)", total: "sum(n)"}
    tasks: 2
    node: [n1, n3]
  out: {type: file_sink, input: sums, path: sums.jsonl, node: n2}
