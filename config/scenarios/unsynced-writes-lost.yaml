description: One node loses its unsynced writes while the others are paused. One history remains.
nodes: 3
job: jobs/sums.yaml
faults:
  # A slow disk has writes waiting for their sync at any moment.
  - {at: 700ms, disk: n2, mode: slow, by: 500ms, for: 400ms}
  - {at: 1000ms, pause: n1, for: 800ms}
  - {at: 1000ms, pause: n3, for: 800ms}
  - {at: 1050ms, disk: n2, mode: lose-unsynced, for: 100ms}
