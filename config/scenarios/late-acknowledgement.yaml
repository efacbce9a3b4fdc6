description: Acknowledgements arrive just after their timeout.
nodes: 3
job: jobs/sums.yaml
faults:
  # Under `meander chaos` a node is given up after 400ms of silence.
  - {at: 500ms, delay: n3, by: 420ms, one_way: true, for: 600ms}
  - {at: 1600ms, delay: n1, peer: n2, by: 420ms, one_way: true, for: 600ms}
