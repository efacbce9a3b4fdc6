"""The case that turns spectral fields into grids, beside CDO."""

import json
import math
import resource
import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import workloads
from figures import Effort, Figure, Peer
from peers import Flink
from processes import MEANDER, Scratch, require, scratch
from workloads import Json

# A real temperature field at T63.
SAMPLE = Path("/usr/share/eccodes/samples/sh_pl_grib1.tmpl")
FIELDS_PER_RUN_S = 500


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    output: str


def timed(place: Scratch, name: str, *words: object) -> Timing:
    def children_cpu_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = children_cpu_s()
    process = place.start(name, *words)
    output = process.finish()
    return Timing(time.monotonic() - process.started, children_cpu_s() - before, output)


def run_meander(place: Scratch, grib: Path, count: int, **after_source: Json) -> Timing:
    components = {"fields": {"type": "grib_source", "path": str(grib)}, **after_source}
    job = workloads.write_job(place, components, plugins=["atmosphere"])
    run = timed(place, "meander", MEANDER, "run", job, "--fresh", "--json")
    workloads.check_counts(json.loads(run.output)["jobs"][0], count)
    return run


def run_cdo(place: Scratch, operator: str, grib: Path) -> Timing:
    # Its cheapest format: a short header and the numbers as they are in memory.
    return timed(place, "cdo", "cdo", "-s", "-f", "ext", "-b", "F64L", operator, grib, "/dev/null")


def check_against_cdo(place: Scratch, grids: Json) -> None:
    run_meander(place, SAMPLE, 1, grids=grids, out={"type": "file_sink", "input": "grids", "path": "1.jsonl"})
    ours = json.loads((place.folder / "1.jsonl").read_text())["grid"]
    theirs = place.start("cdo", "cdo", "-s", "outputf,%.17g", "-sp2gp", SAMPLE).finish().split()
    require(len(ours) == len(theirs) and all(map(math.isclose, ours, map(float, theirs))),
            "the grid differs from CDO's")


def spec2grid(effort: Effort, _: Flink) -> Iterator[Figure]:
    require(shutil.which("cdo") is not None, "CDO is not installed (Debian's cdo)")
    count = int(FIELDS_PER_RUN_S * effort.run_s)
    grids = {"type": "spec2grid", "input": "fields"}
    with scratch() as place:
        check_against_cdo(place, grids)
        grib = place.folder / "fields.grib"
        grib.write_bytes(SAMPLE.read_bytes() * count)
        ours, theirs, our_cost, their_cost = [], [], [], []
        for _run in range(effort.runs):
            whole = run_meander(place, grib, count, grids=grids, out={"type": "discard", "input": "grids"})
            reading = run_meander(place, grib, count, out={"type": "discard", "input": "fields"})
            ours.append(count / whole.seconds)
            our_cost.append(1e6 * (whole.cpu_seconds - reading.cpu_seconds) / count)
            whole, reading = run_cdo(place, "sp2gp", grib), run_cdo(place, "copy", grib)
            theirs.append(count / whole.seconds)
            their_cost.append(1e6 * (whole.cpu_seconds - reading.cpu_seconds) / count)
    yield Figure("T63 fields from GRIB to grids, one task", "fields/s", ours,
                 peer=Peer("CDO", statistics.median(theirs)), at_least=1)
    yield Figure("Processor time of one T63 transform", "µs", our_cost,
                 peer=Peer("CDO", statistics.median(their_cost)))
