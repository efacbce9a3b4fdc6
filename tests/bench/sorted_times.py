"""What the scan of a finite source's times costs a windowed job whose input is sorted already."""

import functools
import json
import os
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from figures import Effort, Figure
from one_process import MEMORY_LIMIT_MIB, start_job
from peers import Flink
from processes import PATIENCE_S, await_condition, require, scratch
from workloads import Json

SECONDS_A_DAY = 86_400
SITES = 100
PROBE_DAYS = 20
MOST_SCAN_PERCENT = 20

LATEST: Json = {"type": "aggregate", "key": "site", "compute": {"at": "last(at)", "flow": "last(flow)"}}
SPOOLED = "a map that no source can scan for"

# The options of the source `rows`, and the components from there to the windows.
WAYS: dict[str, tuple[Json, Json]] = {
    "the source": ({"time": "at"}, {}),
    "a map": ({}, {"timed": {"type": "map", "input": "rows", "time": "at"}}),
    "a map that computes it": (
        {}, {"timed": {"type": "map", "input": "rows", "fields": {"utc": "at || 'Z'"}, "time": "utc"}}),
    "a map after an aggregate": (
        {}, {"latest": {**LATEST, "input": "rows"},
             "timed": {"type": "map", "input": "latest", "time": "at"}}),
    SPOOLED: (
        {}, {"none": {"type": "filter", "input": "rows", "where": "false"},
             "latest": {**LATEST, "input": ["rows", "none"]},
             "timed": {"type": "map", "input": "latest", "time": "at"}}),
}


def write_days(path: Path, days: int) -> None:
    """One row a second, so that no two share a time."""
    rows = "".join(f"DAYT{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02},s{n % SITES},{n % 977}.5\n"
                   for n in range(SECONDS_A_DAY)).encode()
    with path.open("wb") as file:
        file.write(b"at,site,flow\n")
        for day in range(days):
            file.write(rows.replace(b"DAY", (date(2017, 1, 1) + timedelta(day)).isoformat().encode()))
        file.flush()
        os.fsync(file.fileno())  # Or the job's syncs would wait for these bytes.


class WindowRun(NamedTuple):
    records: int
    first_result_s: float
    seconds: float
    peak_mib: float


def run_windows(way: str, days: int) -> WindowRun:
    of_source, between = WAYS[way]
    with scratch() as place:
        path, output = place.folder / "in.csv", place.folder / "out.jsonl"
        write_days(path, days)
        process = start_job(place, {
            "rows": {"type": "file_source", "path": str(path), **of_source},
            **between,
            "daily": {"type": "aggregate", "input": "timed" if between else "rows", "key": "site",
                      "window": {"size": "1d"}, "compute": {"n": "count(*)", "mean": "avg(flow)"}},
            "out": {"type": "file_sink", "input": "daily", "path": str(output)}})
        await_condition(lambda: process.has_ended() or output.exists() and output.stat().st_size > 0,
                        "a result", patience_s=PATIENCE_S)
        first_s = time.monotonic() - process.started
        process.finish()
        whole_s = time.monotonic() - process.started
        counts = [json.loads(line)["n"] for line in output.read_text().splitlines()]
        require(counts == [SECONDS_A_DAY // SITES] * (days * SITES), "a window has the wrong count")
        return WindowRun(days * SECONDS_A_DAY, first_s, whole_s, process.peak_mib)


def scan_cost(effort: Effort, _: Flink) -> Iterator[Figure]:
    for way in WAYS:
        runs = effort.long_runs(functools.partial(run_windows, way), PROBE_DAYS)
        yield Figure(f"Daily windows over sorted CSV, time from {way}", "M records/s",
                     [run.records / 1e6 / run.seconds for run in runs])
        if way != SPOOLED:
            yield Figure(f"Share of that run before the first result, time from {way}", "%",
                         [100 * run.first_result_s / run.seconds for run in runs], under=MOST_SCAN_PERCENT)
        yield Figure(f"Peak memory, time from {way}", "MiB", [run.peak_mib for run in runs],
                     under=MEMORY_LIMIT_MIB)
