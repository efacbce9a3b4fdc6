description: A node crashes with a window open and no more input to come. The window fires once.
nodes: 3
job: jobs/totals.yaml
duration: 2s
faults:
  # The input ends while the window's node is cut off, so it dies without having seen the end.
  - {at: 1750ms, partition: n3, for: 1s}
  - {at: 2100ms, kill: n3, for: 200ms}
