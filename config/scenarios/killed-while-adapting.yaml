description: A node dies in a split, and another while it holds a redundant copy.
job: jobs/sums.yaml
duration: 3s
adaptations:
  - {at: 200ms, migrate: sums/1, to: n2}
  - {at: 700ms, split: sums, tasks: 5}
  - {at: 1400ms, merge: sums, tasks: 1}
  - {at: 1500ms, split: sums, tasks: 2, mode: redundant}
faults:
  - {at: 720ms, kill: n3, for: 200ms}
  - {at: 2400ms, kill: sums/1, for: 200ms}
