"""The four tables of "ACDS: Adapting Computational Data Streams for High Performance", in the simulator.

Each needs more machines than there are cores. n1 has the model, n6 is the viewer's, and n2 to n5 are free.
The paper's figures are from real hardware, so these are compared only with the best fixed layout.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple

import workloads
from figures import QUICK, Effort, Figure, Peer
from peers import Flink
from processes import PROGRAM, Scratch, require, scratch
from workloads import Json

SIMULATOR = PROGRAM.parent / "acds"
FIELDS_PER_STEP = 9 * 37
BEST_S = 60
REGION = {"north": 60, "south": 20, "west": 0, "east": 70}
STEERED = ["grids", "reduce"]


class Size(NamedTuple):
    truncation: int
    steps: int

    @property
    def fields(self) -> int:
        return self.steps * FIELDS_PER_STEP

    @property
    def spectral_bytes(self) -> int:
        return 8 * (self.truncation + 1) * (self.truncation + 2)


class Trial(NamedTuple):
    seconds: float
    delivered: int
    adaptations: list[str]


def simulate(place: Scratch, components: dict[str, Json], faults: list[str], policies: list[Json],
             seed: int = 1) -> Trial:
    # An adaptation waits for the steps in flight, so each holds at most 100 ms of work.
    model = components["model"]
    step_records = 1 if "view" in model else min(max(model["steps"] // 4, 2), 5)
    job = workloads.write_job(place, components, step_records=step_records, policies=policies)
    outcome = json.loads(place.start("acds", SIMULATOR, job, seed, *faults).finish())
    status = outcome["job"]
    require(status["state"] == "finished", f"the job is {status['state']}: {status.get('reason', '')}")
    return Trial(outcome["seconds"], status["components"][-1]["records_in"],
                 [entry["what"] for entry in status["history"] if entry["outcome"] == "committed"])


def stream(size: Size, grids: Json, reduce: Json, **model: object) -> dict[str, Json]:
    return {
        "model": {"type": "atmosphere_model", "steps": size.steps, "truncation": size.truncation,
                  "node": "n1", **model},
        "grids": {"type": "spec2grid", "input": "model", **grids},
        "reduce": {"type": "grid_reduce", "input": "grids", "view": REGION, **reduce},
        "viewer": {"type": "discard", "input": "reduce", "node": "n6"},
    }


def placed(size: Size, grids: str, reduce: str) -> dict[str, Json]:
    """Each of the two components keeps one processor busy for the best time."""
    each_us = round(1e6 * BEST_S / size.fields)
    return stream(size, {"node": grids, "spend_ms": str(each_us / 1000)},
                  {"node": reduce, "spend_us": each_us})


def excess(place: Scratch, effort: Effort, name: str, best: Trial, start: dict[str, Json], faults: list[str],
           policies: list[Json], target: float) -> Iterator[Figure]:
    worst = simulate(place, start, faults, [])
    steered = [simulate(place, start, faults, policies, seed) for seed in range(1, effort.runs + 1)]
    for trial in (worst, *steered):
        require(trial.delivered == best.delivered, f"{trial.delivered} fields arrived, not {best.delivered}")
    require(abs(best.seconds / BEST_S - 1) < 0.1, f"the best layout took {best.seconds:.1f} s")
    yield Figure(f"{name}: worst fixed layout (simulated)", "s", [worst.seconds],
                 peer=Peer("best", best.seconds))
    yield Figure(f"{name}: with policies, over the best (simulated)", "%",
                 [100 * (trial.seconds / best.seconds - 1) for trial in steered], under=target)


def viewer(place: Scratch, size: Size) -> Iterator[Figure]:
    """Table 1. The viewer looks at 17 of the 333 fields of a step, and the reduction is on its machine."""
    size = size._replace(steps=8 * size.steps)
    view = {"species": "o3", "levels": list(range(1, 18))}
    faults = [f"slow=n6:{3 * size.spectral_bytes * size.fields // 200}"]
    plain, steered = (
        simulate(place, stream(size, {"node": "n2"}, reduce), faults, [])
        for reduce in ({"node": "n6", "view": view},
                       {"node": "n6", "view": view, "steer": ["model", "grids"]}))
    require(plain.delivered == steered.delivered == 17 * size.steps, "the viewer did not get what it views")
    yield Figure("A viewer of a twentieth, sooner with steering (simulated)", "times",
                 [plain.seconds / steered.seconds], over=17)


def slow_link(place: Scratch, effort: Effort, size: Size) -> Iterator[Figure]:
    """Table 2. As in the paper, the spectral fields take four times the best time to reach the viewer."""
    faults = [f"slow=n6:{size.spectral_bytes * size.fields // (4 * BEST_S)}"]
    small = {"view": {**REGION, "stride": 4}}
    best, worst = placed(size, "n2", "n3"), placed(size, "n6", "n6")
    for layout in (best, worst):
        layout["reduce"] |= small
    policies: list[Json] = [{"type": kind, "component": STEERED} for kind in ("locality", "balance")]
    yield from excess(place, effort, "Slow link", simulate(place, best, faults, []), worst, faults, policies,
                      4)


def foreign_load(place: Scratch, effort: Effort, size: Size) -> Iterator[Figure]:
    """Table 3."""
    best = simulate(place, placed(size, "n2", "n3"), [], [])
    for name, node in (("spec2grid", "n2"), ("the reduction", "n3")):
        yield from excess(place, effort, f"Load on {name}", best, placed(size, "n2", "n3"), [f"load={node}"],
                          [{"type": "balance", "component": STEERED}], 8)


def costly_species(place: Scratch, effort: Effort, size: Size) -> Iterator[Figure]:
    """Table 4. Only the species that costs 30 times as much is viewed, and up to four tasks may share it."""
    def with_tasks(tasks: int) -> dict[str, Json]:
        each_ms = 4 * 1000 * BEST_S / (30 * 37 * 8 * size.steps)
        grids = {"tasks": tasks, "node": ["n2", "n3", "n4", "n5"][:tasks], "spend_ms": f"{each_ms} * cost"}
        return stream(size._replace(steps=8 * size.steps), grids, {"node": "n6"}, view={"species": "ch4"})

    best = min(simulate(place, with_tasks(tasks), [], []) for tasks in (2, 3, 4))
    yield from excess(place, effort, "Costly species", best, with_tasks(1), [],
                      [{"type": "autoscale", "component": "grids", "max_tasks": 4}], 8)


def tables(effort: Effort, _: Flink) -> Iterator[Figure]:
    size = Size(truncation=21, steps=8) if effort is QUICK else Size(truncation=21, steps=20)
    with scratch() as place:
        yield from viewer(place, size)
        yield from slow_link(place, effort, size)
        yield from foreign_load(place, effort, size)
        yield from costly_species(place, effort, size)
