# `slow_sink` is in the tests' plug-in: add --plugin build/tests/plugins/first/libsample.so.
job: slow-sink
components:
  numbers: {type: generate, count: 3000, fields: {n: n, key: "n % 16"}, node: n2}
  out:     {type: slow_sink, input: numbers, delay: 1ms, node: n3}
