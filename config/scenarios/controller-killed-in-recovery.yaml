description: The controller's node is killed in the middle of a recovery, and comes back at the same address.
nodes: 3
job: jobs/sums.yaml
faults:
  # It dies with new places for n3's tasks recorded, and not yet announced.
  - {at: 500ms, crash-at: controller, point: controller.placed, for: 200ms}
  - {at: 600ms, kill: n3, for: 1500ms}
