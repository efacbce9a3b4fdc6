description: The store goes back to before a split and several checkpoints.
nodes: 3
job: jobs/sums.yaml
faults:
  - {at: 300ms, snapshot: store}
  - {at: 1700ms, restore: store, for: 100ms}
adaptations:
  - {at: 600ms, split: sums, tasks: 3}
