description: The source's node comes back with an old copy of its data folder, while the others are down too.
nodes: 3
job: jobs/sums.yaml
faults:
  - {at: 400ms, snapshot: n2}
  # Nobody can take the source over, so n2 must find out by itself that it is behind.
  - {at: 1500ms, kill: n1, for: 300ms}
  - {at: 1500ms, kill: n3, for: 300ms}
  - {at: 1500ms, restore: n2, for: 100ms}
