description: A power cut tears the unacknowledged tail of a source's log.
nodes: 3
job: jobs/sums.yaml
faults:
  # A slow disk has writes waiting for their sync at any moment.
  - {at: 700ms, disk: numbers/0, mode: slow, by: 500ms, for: 400ms}
  - {at: 1000ms, disk: numbers/0, mode: tear-unsynced, for: 100ms}
