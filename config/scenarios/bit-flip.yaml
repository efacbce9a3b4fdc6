description: A bit flips in a log or a checkpoint. A replica makes up for it, or the job stops loudly.
nodes: 3
job: jobs/sums.yaml
faults:
  - {at: 1000ms, disk: n2, mode: corrupt}
  # After a restart the node has only its disk to go by.
  - {at: 1010ms, kill: n2, for: 100ms}
