#!/usr/bin/env python3
"""NEXMark beside Flink SQL. As a program, prints one query's job file.

docs/reference/performance.md gives the method.
"""

import argparse
import json
import re
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import workloads
from figures import QUICK, Effort, Figure
from nexmark_events import MAX_DELAY_S, PER_ROUND, ROUND, Events
from nexmark_queries import QUERIES, Query, Row
from peers import Flink
from processes import MEANDER, require, scratch
from workloads import Json

TIMES_FLINK = 5
EVENTS_PER_MS = 10
# Sparser than the timed events, so that few of them span many windows, and bidders have several sessions.
CHECKED = Events(total=100_000, per_ms=1)
# Flink's run is timed in this many parts, of which the first half are its warm-up.
PARTS = 6
DISCARD = {"type": "discard"}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
WATERMARK = f"ts - INTERVAL '{MAX_DELAY_S}' SECOND"


def cell(column: str, text: str) -> int | float | str:
    """The value behind either system's spelling of it."""
    if column.startswith("window_"):
        return (datetime.fromisoformat(text).replace(tzinfo=UTC) - EPOCH) // timedelta(milliseconds=1)
    return text if column in ("name", "city", "state") else float(text)


def require_same(name: str, ours: list[Row], theirs: list[Row], whose: str) -> None:
    require(bool(theirs), f"{name}: no rows from {whose}")
    extra, missing = Counter(ours) - Counter(theirs), Counter(theirs) - Counter(ours)
    require(not extra and not missing,
            f"{name}: beside {whose}, {extra.total()} rows are extra, such as {list(extra)[:1]}, "
            f"and {missing.total()} are missing, such as {list(missing)[:1]}")


def meander_rows(query: Query) -> list[Row]:
    with scratch() as place:
        job = workloads.write_job(place, query.job(CHECKED, {"type": "file_sink", "path": "rows.jsonl"}))
        place.start("meander", MEANDER, "run", job).finish()
        records = map(json.loads, (place.folder / "rows.jsonl").read_text().splitlines())
        return [tuple(cell(column, str(record[column])) for column in query.columns) for record in records]


def meander_run(query: Query, events: Events) -> tuple[float, int]:
    """The seconds that it took, and the rows put out."""
    with scratch() as place:
        job = workloads.write_job(place, query.job(events, DISCARD))
        process = place.start("meander", MEANDER, "run", job, "--json")
        status = json.loads(process.finish())["jobs"][0]
        seconds = time.monotonic() - process.started
    taken = {component["name"]: component["records_in"] for component in status["components"]}
    for stream in query.reads:
        require(taken[stream] == events.count(stream),
                f"{query.title}: '{stream}' made {taken[stream]} records, not {events.count(stream)}")
    return seconds, taken["out"]


def timestamp(millis: str) -> str:
    """Stays integer arithmetic in Flink's generated code, which a conversion between zones would not."""
    return f"CAST(TIMESTAMP '1970-01-01 00:00:00.000' + ({millis}) * INTERVAL '0.001' SECOND AS TIMESTAMP(3))"


def flink_rows(flink: Flink) -> dict[str, list[Row]] | None:
    statements = []
    for stream in PER_ROUND:
        fields = CHECKED.fields(stream)
        columns = ", ".join(f"`{name}` AS {expression}" for name, expression in fields.items())
        statements.append(f"""
            CREATE TABLE {stream} (n BIGINT, {columns}, ts AS {timestamp(fields['millis'])},
                                   WATERMARK FOR ts AS {WATERMARK})
            WITH ('connector' = 'datagen', 'rows-per-second' = '{CHECKED.total}',
                  'fields.n.kind' = 'sequence', 'fields.n.start' = '0',
                  'fields.n.end' = '{CHECKED.count(stream) - 1}')""")
    # One SELECT, since each is a job of its own.
    selects = []
    for name, query in QUERIES.items():
        cells = ", ".join(f"CAST(`{column}` AS STRING)" for column in query.columns)
        selects.append(f"SELECT CONCAT_WS('|', '{name}', {cells}) FROM ({query.sql})")
    with scratch() as place:
        script = place.folder / "queries.sql"
        script.write_text(";".join([*statements, " UNION ALL ".join(selects)]))
        printed = flink.sql(script)
    if printed is None:
        return None
    rows: dict[str, list[Row]] = {name: [] for name in QUERIES}
    for line in printed.splitlines():
        if line.startswith("+I["):
            name, *texts = line[3:-1].split("|")
            rows[name].append(tuple(map(cell, QUERIES[name].columns, texts)))
    return rows


def flink_table(query: Query, events: Events, stream: str) -> Json:
    # A table made from a stream of numbers calls them f0.
    columns = {name: re.sub(r"\bn\b", "f0", text) for name, text in query.fields(events, stream).items()}
    needs_time = "DESCRIPTOR(ts)" in query.sql
    if needs_time:
        columns["ts"] = timestamp(columns["millis"])
    return {"name": stream, "per_round": PER_ROUND[stream], "columns": columns,
            "watermark": WATERMARK if needs_time else None}


def flink_runs(flink: Flink, inputs: dict[str, Events]) -> dict[str, Json]:
    """The report of each query; none if Flink did not run."""
    queries = [{"name": name, "sql": QUERIES[name].sql, "rounds": events.total // ROUND,
                "tables": [flink_table(QUERIES[name], events, stream) for stream in QUERIES[name].reads]}
               for name, events in inputs.items()]
    with scratch() as place:
        addresses = ["rest.bind-address", "rest.address", "jobmanager.bind-host", "jobmanager.rpc.address",
                     "taskmanager.bind-host", "taskmanager.host"]
        settings = dict.fromkeys(addresses, "127.0.0.1") | {
            "parallelism.default": "2",
            "pipeline.object-reuse": "true",
            "state.backend.type": "hashmap",
            "execution.checkpointing.interval": "1s",
            "execution.checkpointing.dir": (place.folder / "checkpoints").as_uri(),
            "restart-strategy.type": "none",
            "io.tmp.dirs": str(place.folder),
            "table.local-time-zone": "UTC",
        }
        plan = place.folder / "plan.json"
        plan.write_text(json.dumps({"settings": settings, "parts": PARTS, "queries": queries}))
        reports = flink.program(Path(__file__).with_name("nexmark_flink.java"), "NexmarkFlink", plan)
    return {report["query"]: report for report in reports}


def check_rows(flink: Flink) -> bool:
    """Whether Flink took part."""
    ours = {name: meander_rows(query) for name, query in QUERIES.items()}
    for name, query in QUERIES.items():
        require_same(name, ours[name], query.evaluate(CHECKED), "Python")
    theirs = flink_rows(flink)
    for name, rows in (theirs or {}).items():
        require_same(name, ours[name], rows, "Flink")
    return theirs is not None


def queries(effort: Effort, flink: Flink) -> Iterator[Figure]:
    with_flink = check_rows(flink)
    shorter = 4 if effort is QUICK else 1
    inputs = {name: Events(query.timed_events // shorter, EVENTS_PER_MS) for name, query in QUERIES.items()}
    reports = flink_runs(flink, inputs) if with_flink else {}
    for name, query in QUERIES.items():
        millions = query.records(inputs[name]) / 1e6
        seconds, rows = zip(*(meander_run(query, inputs[name]) for _ in range(effort.runs)))
        require(min(rows) == max(rows) > 0, f"{name}: the runs put out {rows} rows")
        flink_rate = None
        if report := reports.get(name):
            require(rows[0] == report["rows"], f"{name}: {rows[0]} rows, and {report['rows']} from Flink")
            flink_rate = millions / PARTS / statistics.median(report["seconds"][PARTS // 2:])
        yield Figure(f"NEXMark {name}, {query.title}", "M records/s", [millions / each for each in seconds],
                     flink=flink_rate, at_least=TIMES_FLINK)


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints the job file that the benchmark times for a query.")
    parser.add_argument("query", choices=QUERIES)
    parser.add_argument("events", type=int, nargs="?", help="as many as the benchmark times by default")
    arguments = parser.parse_args()
    query = QUERIES[arguments.query]
    total = query.timed_events if arguments.events is None else arguments.events
    if not 0 < total < 2**31 or total % ROUND:
        parser.error(f"the events must be a positive multiple of {ROUND}, below 2^31")
    components = query.job(Events(total, EVENTS_PER_MS), DISCARD)
    json.dump({"job": arguments.query, "checkpoint_interval": "1s", "components": components}, sys.stdout,
              indent=2)
    print()


if __name__ == "__main__":
    main()
