description: Connections break at one end alone, and that end connects again.
nodes: 3
job: jobs/sums.yaml
faults:
  # At once, while the peers still trust the old connections.
  - {at: 500ms, half-open: n2}
  - {at: 1000ms, half-open: n3, peer: n2, for: 200ms}
  # Only after the peers have given up on them.
  - {at: 1600ms, half-open: n3, for: 600ms}
