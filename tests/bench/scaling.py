"""What ten times the records, keys, tasks or components cost in time and memory."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import workloads
from figures import Effort, Figure, Peer
from one_process import MEMORY_LIMIT_MIB, start_job
from peers import Flink
from processes import PLUGIN, require, scratch
from workloads import KEYS, Run

MOST_GROWTH = 12


@dataclass(frozen=True)
class Shape:
    """The keyed sum as a job file, with a chain of maps before it that each add 1 to the amount."""

    records: int  # A multiple of `keys`.
    keys: int = KEYS
    tasks: int = 2
    maps: int = 0

    def run(self) -> Run:
        with scratch() as place:
            components = workloads.builtin_sum(self.records, workloads.tally_sink(place), self.keys)
            last = "numbers"
            for name in (f"map{index}" for index in range(self.maps)):
                components[name] = {"type": "map", "input": last, "fields": {"amount": "amount + 1"}}
                last = name
            components["sums"] |= {"input": last, "tasks": self.tasks}
            process = start_job(place, components, "--plugin", PLUGIN, "--json")
            output = process.finish()
            run = Run(self.records, time.monotonic() - process.started, process.peak_mib)
            self._check(json.loads(output)["jobs"][0], workloads.tally_events(place)[-1]["sum"])
            workloads.check_checkpoints(place, run)
            return run

    def run_rounds(self, rounds: int) -> Run:
        """With that many records for each key."""
        return replace(self, records=rounds * self.keys).run()

    def _check(self, status: workloads.Json, total: int) -> None:
        workloads.check_counts(status, self.records)
        tasks = len(workloads.tasks_of(status, "sums"))
        require(tasks == self.tasks, f"the sum had {tasks} tasks, not {self.tasks}")
        rounds = self.records // self.keys
        expected = (1 + self.maps) * self.keys * rounds * (rounds + 1) // 2
        require(total == expected, f"the sink's sum is {total}, not {expected}")


# The smaller job of each pair, and what the larger has ten times as much of. Keys grow with their records,
# so that each key has as many as before. The smaller job's records are raised until it lasts long enough.
PAIRS = {
    "records": (Shape(records=4_000_000), ["records"]),
    "keys": (Shape(records=1_200_000, keys=300_000), ["records", "keys"]),
    "tasks": (Shape(records=4_000_000, tasks=12), ["tasks"]),
    "components": (Shape(records=2_000_000, maps=10), ["maps"]),
}


def tenfold(effort: Effort, _: Flink) -> Iterator[Figure]:
    for name, (probe, grown) in PAIRS.items():
        # One run of each, since the larger job takes minutes.
        before = effort.long_run(probe.run_rounds, probe.records // probe.keys)
        small = replace(probe, records=before.records)
        large = replace(small, **{field: 10 * getattr(small, field) for field in grown})
        after = large.run()
        yield Figure(f"Time, 10x the {name}", "s", [after.seconds],
                     peer=Peer("the smaller job", before.seconds), at_most=MOST_GROWTH)
        memory = Figure(f"Peak memory, 10x the {name}", "MiB", [after.peak_mib],
                        peer=Peer("the smaller job", before.peak_mib))
        same_state = large.keys == small.keys
        yield replace(memory, under=MEMORY_LIMIT_MIB) if same_state else replace(memory, at_most=MOST_GROWTH)
