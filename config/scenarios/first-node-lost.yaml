description: The first node is lost with its disk, and comes back empty.
nodes: 3
job: jobs/sums.yaml
faults:
  - {at: 1000ms, kill: n1, wipe: true, for: 1000ms}
