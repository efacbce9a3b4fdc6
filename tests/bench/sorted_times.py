"""What the scan of a finite source's times costs a windowed job whose input is sorted already."""

import json
import os
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from figures import Effort, Figure
from one_process import MEMORY_LIMIT_MIB, start_job
from peers import Flink
from processes import PATIENCE_S, await_condition, require, scratch

SECONDS_A_DAY = 86_400
SITES = 100
ROWS_A_SECOND_OF_RUN = 8_000_000
MOST_SCAN_PERCENT = 20

# The options of the source, and those of a map after it.
WAYS: dict[str, tuple[dict[str, object], dict[str, object]]] = {
    "the source": ({"time": "at"}, {}),
    "a map": ({}, {"time": "at"}),
    "a map that computes it": ({}, {"fields": {"utc": "at || 'Z'"}, "time": "utc"}),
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


def run_windows(path: Path, days: int, way: str) -> tuple[float, float, float]:
    """Returns the seconds until the first result and until the end, and peak memory in MiB."""
    of_source, of_map = WAYS[way]
    with scratch() as place:
        output = place.folder / "out.jsonl"
        process = start_job(place, {
            "rows": {"type": "file_source", "path": str(path), **of_source},
            **({"timed": {"type": "map", "input": "rows", **of_map}} if of_map else {}),
            "daily": {"type": "aggregate", "input": "timed" if of_map else "rows", "key": "site",
                      "window": {"size": "1d"}, "compute": {"n": "count(*)", "mean": "avg(flow)"}},
            "out": {"type": "file_sink", "input": "daily", "path": str(output)}})
        await_condition(lambda: process.has_ended() or output.exists() and output.stat().st_size > 0,
                        "a result", patience_s=PATIENCE_S)
        first_s = time.monotonic() - process.started
        process.finish()
        whole_s = time.monotonic() - process.started
        counts = [json.loads(line)["n"] for line in output.read_text().splitlines()]
        require(counts == [SECONDS_A_DAY // SITES] * (days * SITES), "a window has the wrong count")
        return first_s, whole_s, process.peak_mib


def scan_cost(effort: Effort, _: Flink) -> Iterator[Figure]:
    days = round(effort.run_s * ROWS_A_SECOND_OF_RUN / SECONDS_A_DAY)
    with scratch() as place:
        path = place.folder / "in.csv"
        write_days(path, days)
        for way in WAYS:
            runs = [run_windows(path, days, way) for _run in range(effort.runs)]
            yield Figure(f"Daily windows over sorted CSV, time from {way}", "M records/s",
                         [days * SECONDS_A_DAY / 1e6 / whole_s for _first, whole_s, _mib in runs])
            yield Figure(f"Share of that run before the first result, time from {way}", "%",
                         [100 * first_s / whole_s for first_s, whole_s, _mib in runs],
                         under=MOST_SCAN_PERCENT)
            yield Figure(f"Peak memory, time from {way}", "MiB", [mib for _first, _whole, mib in runs],
                         under=MEMORY_LIMIT_MIB)
