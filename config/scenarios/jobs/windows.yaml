# Each record closes 20,000 sliding windows, so every step flows in fragments.
job: windows
step_records: 1
components:
  numbers: {type: generate, count: 12, fields: {n: n, key: "n % 4", t: "n * 20000000"}, time: t, node: n2}
  sums:
    type: aggregate
    input: numbers
    key: key
    window: {size: 20000s, every: 1s}
    compute: {total: "sum(n)"}
    tasks: 2
    node: [n1, n3]
  some: {type: filter, input: sums, where: "window_end LIKE '%0Z'", tasks: 2}
  out: {type: file_sink, input: some, path: windows.jsonl, node: n2}
