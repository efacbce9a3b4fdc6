"""The case that turns spectral fields into grids, beside CDO."""

import functools
import json
import math
import os
import resource
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import workloads
from figures import Effort, Figure, Peer
from peers import Flink
from processes import MEANDER, Scratch, require, scratch
from workloads import Json

# A real temperature field at T63.
SAMPLE = Path("/usr/share/eccodes/samples/sh_pl_grib1.tmpl")
GRIB = "fields.grib"
PROBE_FIELDS = 500


class Timing(NamedTuple):
    fields: int
    seconds: float
    cpu_seconds: float
    output: str


def timed(place: Scratch, count: int, name: str, *words: object) -> Timing:
    """Of a program that reads `count` fields from GRIB."""
    def children_cpu_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with (place.folder / GRIB).open("wb") as file:
        file.writelines([SAMPLE.read_bytes()] * count)
        file.flush()
        os.fsync(file.fileno())  # Or the job's syncs would wait for these bytes.
    before = children_cpu_s()
    process = place.start(name, *words)
    output = process.finish()
    return Timing(count, time.monotonic() - process.started, children_cpu_s() - before, output)


def run_meander(place: Scratch, after_source: Json, count: int) -> Timing:
    components = {"fields": {"type": "grib_source", "path": GRIB}, **after_source}
    job = workloads.write_job(place, components, plugins=["atmosphere"])
    run = timed(place, count, "meander", MEANDER, "run", job, "--fresh", "--json")
    workloads.check_counts(json.loads(run.output)["jobs"][0], count)
    return run


def run_cdo(place: Scratch, operator: str, count: int) -> Timing:
    # Its cheapest format: a short header and the numbers as they are in memory.
    return timed(place, count, "cdo", "cdo", "-s", "-f", "ext", "-b", "F64L", operator, GRIB, "/dev/null")


def check_against_cdo(place: Scratch, grids: Json) -> None:
    run_meander(place, {"grids": grids, "out": {"type": "file_sink", "input": "grids", "path": "1.jsonl"}}, 1)
    ours = json.loads((place.folder / "1.jsonl").read_text())["grid"]
    theirs = place.start("cdo", "cdo", "-s", "outputf,%.17g", "-sp2gp", SAMPLE).finish().split()
    require(len(ours) == len(theirs) and all(map(math.isclose, ours, map(float, theirs))),
            "the grid differs from CDO's")


def rates_and_costs(effort: Effort, transform: Callable[[int], Timing],
                    only_read: Callable[[int], Timing]) -> tuple[list[float], list[float]]:
    """Fields a second, and the microseconds of processor time that a field takes beyond its reading."""
    whole = effort.long_runs(transform, PROBE_FIELDS)
    reading = effort.long_run(only_read, PROBE_FIELDS)
    return ([run.fields / run.seconds for run in whole],
            [1e6 * (run.cpu_seconds / run.fields - reading.cpu_seconds / reading.fields) for run in whole])


def spec2grid(effort: Effort, _: Flink) -> Iterator[Figure]:
    require(shutil.which("cdo") is not None, "CDO is not installed (Debian's cdo)")
    grids = {"type": "spec2grid", "input": "fields"}
    with scratch() as place:
        check_against_cdo(place, grids)
        transform = {"grids": grids, "out": {"type": "discard", "input": "grids"}}
        only_read = {"out": {"type": "discard", "input": "fields"}}
        ours, our_cost = rates_and_costs(effort, functools.partial(run_meander, place, transform),
                                         functools.partial(run_meander, place, only_read))
        theirs, their_cost = rates_and_costs(effort, functools.partial(run_cdo, place, "sp2gp"),
                                             functools.partial(run_cdo, place, "copy"))
    yield Figure("T63 fields from GRIB to grids, one task", "fields/s", ours,
                 peer=Peer("CDO", statistics.median(theirs)), at_least=1)
    yield Figure("Processor time of one T63 transform", "µs", our_cost,
                 peer=Peer("CDO", statistics.median(their_cost)))
