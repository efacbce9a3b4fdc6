description: A sink is 100 times too slow for its source. Checkpoints and recoveries finish all the same.
nodes: 3
job: jobs/slow-sink.yaml
# The source would be done in 30ms, and the sink needs 3s.
duration: 30ms
faults:
  - {at: 800ms, kill: numbers/0, for: 200ms}
  - {at: 1800ms, kill: out/0, for: 200ms}
