description: The source's node loses the end of its write-ahead log, synced writes too.
nodes: 3
job: jobs/sums.yaml
faults:
  - {at: 1200ms, disk: numbers/0, mode: cut-log, for: 50ms}
