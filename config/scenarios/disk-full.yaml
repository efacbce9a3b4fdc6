description: Disks fill and are freed. The job waits, then resumes.
nodes: 3
job: jobs/sums.yaml
faults:
  - {at: 500ms, disk: out/0, mode: full, for: 700ms}
  - {at: 1600ms, disk: controller, mode: full, for: 500ms}
