description: The disk of a node that only holds copies fails for good. The job must finish without it.
nodes: 3
job: jobs/sums.yaml
set: [sums.node=n2]
faults:
  - {at: 700ms, disk: replica, mode: failing}
