description: Strangers stand in for members, one from another cluster and one from none.
nodes: 3
job: jobs/sums.yaml
duration: 4s
faults:
  - {at: 400ms, stranger: n2, foreign: true, for: 800ms}
  - {at: 2400ms, stranger: n3, for: 1200ms}
