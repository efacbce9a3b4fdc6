"""CSV, filtered, into daily windows by key and to a file, beside the `duckdb` on the PATH."""

import csv
import math
import os
import random
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from figures import Effort, Figure, Peer
from one_process import start_job
from peers import Flink
from processes import Process, require, scratch

DAYS = 100
ROWS_A_DAY = 100_000
SITES = 1000
TIMES_DUCKDB = 1.5
# The same in both languages.
CONDITION = "flow > 1000"
TOTALS = {"readings": "count(*)", "mean": "avg(flow)", "highest": "max(level)"}

# A count, a mean and a maximum by site and day.
Totals = dict[tuple[str, str], tuple[float, ...]]


def write_readings(path: Path) -> Totals:
    """Returns what the job must make of them."""
    chance = random.Random(1)
    lines = []
    high: dict[str, list[tuple[float, int]]] = {}
    for n in range(ROWS_A_DAY):
        second = n * 86_400 // ROWS_A_DAY
        clock = f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
        site, level = f"s{chance.randrange(SITES)}", chance.randrange(1000)
        flow = chance.randrange(20_000) / 10
        lines.append(f"DAYT{clock}Z,{site},{flow},{level}\n")
        if flow > 1000:
            high.setdefault(site, []).append((flow, level))
    days = [(date(2017, 1, 1) + timedelta(day)).isoformat() for day in range(DAYS)]
    rows = "".join(lines).encode()
    with path.open("wb") as file:
        file.write(b"time,site,flow,level\n")
        file.writelines(rows.replace(b"DAY", day.encode()) for day in days)
        file.flush()
        os.fsync(file.fileno())  # Or the job's syncs would wait for these bytes.
    daily = {site: (len(own), statistics.fmean(flow for flow, _ in own), max(level for _, level in own))
             for site, own in high.items()}
    return {(site, day): totals for site, totals in daily.items() for day in days}


def checked_rate(process: Process, output: Path, expected: Totals) -> float:
    process.finish()
    seconds = time.monotonic() - process.started
    with output.open(newline="") as file:
        rows = list(csv.DictReader(file))
    found = {(row["site"], row["window_start"][:10]): [float(row[name]) for name in TOTALS] for row in rows}
    require(len(rows) == len(expected) and found.keys() == expected.keys(), f"{process.name}: wrong windows")
    require(all(all(map(math.isclose, found[key], expected[key])) for key in found),
            f"{process.name}: wrong totals")
    return DAYS * ROWS_A_DAY / 1e6 / seconds


def meander_rate(readings: Path, expected: Totals) -> float:
    with scratch() as place:
        process = start_job(place, {
            "readings": {"type": "file_source", "path": str(readings), "time": "time"},
            "high": {"type": "filter", "input": "readings", "where": CONDITION},
            "daily": {"type": "aggregate", "input": "high", "key": "site", "window": {"size": "1d"},
                      "compute": TOTALS},
            "out": {"type": "file_sink", "input": "daily", "path": "out.csv"}})
        return checked_rate(process, place.folder / "out.csv", expected)


def duckdb_rate(program: str, readings: Path, expected: Totals) -> float:
    totals = ", ".join(f"{call} AS {name}" for name, call in TOTALS.items())
    # Without a zone, so that it needs no extension, and does no more than Meander does.
    query = f"""COPY (SELECT site, CAST(time AS DATE) AS window_start, {totals}
                      FROM read_csv('{readings}', types = {{'time': 'TIMESTAMP'}}) WHERE {CONDITION}
                      GROUP BY ALL ORDER BY window_start, site) TO 'out.csv'"""
    with scratch() as place:
        return checked_rate(place.start("duckdb", program, "-c", query), place.folder / "out.csv", expected)


def sustained(rate: Callable[[], float], run_s: float) -> float:
    """The input has a fixed size, so one timed run is as many jobs as fill `run_s`."""
    rates: list[float] = []
    while sum(DAYS * ROWS_A_DAY / 1e6 / each for each in rates) < run_s:
        rates.append(rate())
    return statistics.harmonic_mean(rates)


def daily_windows(effort: Effort, _: Flink) -> Iterator[Figure]:
    program = shutil.which("duckdb")
    if not program:
        print("bench:   not compared, since there is no duckdb on the PATH", file=sys.stderr)
    ours, theirs = [], []
    with scratch() as place:
        readings = place.folder / "readings.csv"
        expected = write_readings(readings)
        for _run in range(effort.runs):
            ours.append(sustained(partial(meander_rate, readings, expected), effort.run_s))
            if program:
                theirs.append(sustained(partial(duckdb_rate, program, readings, expected), effort.run_s))
    yield Figure("10 M rows of CSV, filtered, into daily windows", "M records/s", ours, at_least=TIMES_DUCKDB,
                 peer=Peer("DuckDB", statistics.median(theirs) if theirs else None))
