"""Windows and joins over the river data, row for row against Flink SQL."""

import json
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import workloads
from figures import Effort, Figure
from peers import Flink
from processes import MEANDER, Scratch, require, scratch
from workloads import Json

Row = list[str | float]

# The same in both languages.
TOTALS = ["count(*)", "count(DISTINCT cfs)", "min(cfs)", "max(cfs)", "sum(cfs)", "avg(cfs)",
          "stddev_pop(cfs)"]
# Daily records are often exactly two days apart, which tests the edge of a session.
WINDOWS = {
    "tumbling": ({"size": "7d"}, "TUMBLE(TABLE high, DESCRIPTOR(ts), INTERVAL '7' DAY)"),
    "hopping": ({"size": "28d", "every": "7d"},
                "HOP(TABLE high, DESCRIPTOR(ts), INTERVAL '7' DAY, INTERVAL '28' DAY)"),
    "session": ({"gap": "2d"}, "SESSION(TABLE high PARTITION BY site, DESCRIPTOR(ts), INTERVAL '2' DAY)"),
}
JOINS = ["inner", "left"]
HIGH, LOW = "cfs > 1000", "cfs < 500"


def meander_rows(place: Scratch, readings: Path) -> dict[str, list[Row]]:
    source = {"type": "file_source", "path": str(readings), "columns": ["day", "site", "cfs"], "time": "day"}
    components: Json = {
        "one": source,
        "other": source,
        "high": {"type": "filter", "input": "one", "where": HIGH},
        "low": {"type": "filter", "input": "other", "where": LOW},
    }
    for name, (window, _) in WINDOWS.items():
        components[name] = {"type": "aggregate", "input": "high", "key": "site", "window": window, "tasks": 2,
                            "compute": {f"total_{index}": call for index, call in enumerate(TOTALS)}}
    for kind in JOINS:
        components[kind] = {"type": "join", "input": ["high", "low"], "key": "site", "within": "3d",
                            "kind": kind, "tasks": 2}
    names = [*WINDOWS, *JOINS]
    for name in names:
        components[f"{name}_out"] = {"type": "file_sink", "input": name, "path": f"{name}.jsonl"}
    place.start("meander", MEANDER, "run", workloads.write_job(place, components)).finish()

    def cells(line: str) -> Row:
        values = json.loads(line).values()
        return [cell.removesuffix("T00:00:00Z") if isinstance(cell, str) else float(cell) for cell in values]

    return {name: list(map(cells, (place.folder / f"{name}.jsonl").read_text().splitlines()))
            for name in names}


def flink_script(readings: Path) -> str:
    """One SELECT, since each is a job of its own. A row is its query's name and its cells, nulls left out."""
    def line(name: str, cells: list[str]) -> str:
        return f"SELECT CONCAT_WS('|', '{name}', {', '.join(f'CAST({cell} AS STRING)' for cell in cells)})"

    bounds = ["CAST(window_start AS DATE)", "CAST(window_end AS DATE)"]
    selects = [f"{line(name, ['site', *bounds, *TOTALS])} FROM TABLE({window}) "
               "GROUP BY site, window_start, window_end" for name, (_, window) in WINDOWS.items()]
    selects += [f"{line(kind, ['h.d', 'h.site', 'h.cfs', 'l.d', 'l.cfs'])} FROM high h {kind} JOIN low l "
                "ON h.site = l.site AND l.ts BETWEEN h.ts - INTERVAL '3' DAY AND h.ts + INTERVAL '3' DAY"
                for kind in JOINS]
    return f"""
        CREATE TABLE readings (d DATE, site STRING, cfs DOUBLE, ts AS CAST(d AS TIMESTAMP(3)),
                               WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
        WITH ('connector' = 'filesystem', 'path' = '{readings}', 'format' = 'csv');
        CREATE TEMPORARY VIEW high AS SELECT * FROM readings WHERE {HIGH};
        CREATE TEMPORARY VIEW low AS SELECT * FROM readings WHERE {LOW};
        {' UNION ALL '.join(selects)};"""


def require_same(name: str, ours: list[Row], theirs: list[list[str]]) -> None:
    require(len(ours) == len(theirs) > 0, f"{name}: {len(ours)} rows, and {len(theirs)} from Flink")
    kinds = [type(cell) for cell in max(ours, key=len)]
    expected: list[Row] = [[kind(cell) for kind, cell in zip(kinds, row)] for row in theirs]
    for own, other in zip(sorted(ours), sorted(expected)):
        same = [math.isclose(a, b, rel_tol=1e-9) if isinstance(a, float) and isinstance(b, float) else a == b
                for a, b in zip(own, other)]
        require(len(own) == len(other) and all(same), f"{name}: {own}, where Flink has {other}")


def windows_and_joins(_: Effort, flink: Flink) -> Iterator[Figure]:
    data = os.environ.get("MEANDER_TEST_DATA")
    if not data:
        print("bench:   skipped, since MEANDER_TEST_DATA is not set", file=sys.stderr)
        return
    with scratch() as place:
        # Flink cannot skip a header.
        readings = place.folder / "readings.csv"
        readings.write_text((Path(data) / "river/virginia_daily_2017.csv").read_text().partition("\n")[2])
        ours = meander_rows(place, readings)
        script = place.folder / "queries.sql"
        script.write_text(flink_script(readings))
        printed = flink.sql(script)
    if printed is None:
        print("bench:   not compared, since Flink did not run", file=sys.stderr)
        return
    theirs = [line[3:-1].split("|") for line in printed.splitlines() if line.startswith("+I[")]
    for name, rows in ours.items():
        require_same(name, rows, [row[1:] for row in theirs if row[0] == name])
        yield Figure(f"Rows that agree with Flink SQL: {name}", "rows", [len(rows)])
