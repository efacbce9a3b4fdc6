# A job with a cycle: how many moves each number needs to reach 1, when an even number is halved and an odd
# one is tripled and raised by one.
#
#   meander run config/jobs/collatz.yaml --set out.path=$PWD/collatz.jsonl
job: collatz
components:
  numbers: {type: generate, count: 1000, fields: {start: "n + 2", x: "n + 2", moves: "0"}}
  move:
    type: map
    input: [numbers, again]
    fields: {x: "CASE WHEN x % 2 = 0 THEN x / 2 ELSE 3 * x + 1 END", moves: "moves + 1"}
  again:   {type: filter, input: move, where: "x <> 1"}
  arrived: {type: filter, input: move, where: "x = 1"}
  result:  {type: map, input: arrived, keep: [start, moves]}
  out:     {type: file_sink, input: result, path: collatz.jsonl}
