# One window for each key, which fires when the input ends.
job: totals
components:
  numbers: {type: generate, count: 20, fields: {n: n, key: "n % 4"}, node: n1}
  totals:  {type: aggregate, input: numbers, key: key, window: all, compute: {total: "sum(n)"}, node: n3}
  out:     {type: file_sink, input: totals, path: totals.jsonl, node: n1}
