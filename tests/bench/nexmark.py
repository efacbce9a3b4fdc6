#!/usr/bin/env python3
"""NEXMark beside Flink SQL. As a program, prints one query's job file.

docs/reference/performance.md gives the method.
"""

import argparse
import functools
import json
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import workloads
from figures import Effort, Figure
from nexmark_events import MAX_DELAY_S, MOST_EVENTS, PER_ROUND, ROUND, Events
from nexmark_queries import QUERIES, Query, Row
from peers import Flink
from processes import MEANDER, Failure, require, scratch
from workloads import Json

TIMES_FLINK = 8
# These keep no state, and cost Flink little.
TIMES_FLINK_BY_QUERY = {"q1": 3, "q2": 3}
EVENTS_PER_MS = 10
# Sparser than the timed events, so that few of them span many windows, and bidders have several sessions.
CHECKED = Events(total=100_000, per_ms=1)
PROBE_EVENTS = 1_000_000
# What "Performance Tuning" in Flink's manual advises, with its values. The rest of it is about DISTINCT.
FLINK_TUNING = {
    "table.exec.mini-batch.enabled": "true",
    "table.exec.mini-batch.allow-latency": "5 s",
    "table.exec.mini-batch.size": "5000",
    "table.optimizer.agg-phase-strategy": "TWO_PHASE",
}
DISCARD = {"type": "discard"}
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
WATERMARK = f"ts - INTERVAL '{MAX_DELAY_S}' SECOND"


class QueryRun(NamedTuple):
    rounds: int
    rows: int  # Put out over all the rounds.
    records: float  # Read in the timed part.
    seconds: float

    @property
    def million_records_per_s(self) -> float:
        return self.records / self.seconds / 1e6


class NotCompared(Failure):
    """Flink's run is of no use, for a reason that is among its failures."""


def timed_events(rounds: int) -> Events:
    require(rounds * ROUND < MOST_EVENTS, f"a run would need more than {MOST_EVENTS:,} events")
    return Events(rounds * ROUND, EVENTS_PER_MS)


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


def meander_run(query: Query, rounds: int) -> QueryRun:
    events = timed_events(rounds)
    with scratch() as place:
        job = workloads.write_job(place, query.job(events, DISCARD))
        process = place.start("meander", MEANDER, "run", job, "--json")
        status = json.loads(process.finish())["jobs"][0]
        seconds = time.monotonic() - process.started
    taken = {component["name"]: component["records_in"] for component in status["components"]}
    for stream in query.reads:
        require(taken[stream] == events.count(stream),
                f"{query.title}: '{stream}' made {taken[stream]} records, not {events.count(stream)}")
    return QueryRun(rounds, taken["out"], query.records(events), seconds)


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


def flink_run(flink: Flink, name: str, tuning: dict[str, str], rounds: int) -> QueryRun:
    """The first half of the input is Flink's warm-up, and the second is timed."""
    query, events = QUERIES[name], timed_events(rounds)
    tables = [flink_table(query, events, stream) for stream in query.reads]
    with scratch() as place:
        addresses = ["rest.bind-address", "rest.address", "jobmanager.bind-host", "jobmanager.rpc.address",
                     "taskmanager.bind-host", "taskmanager.host"]
        settings = dict.fromkeys(addresses, "127.0.0.1") | tuning | {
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
        plan.write_text(json.dumps({"settings": settings, "name": name, "sql": query.sql, "rounds": rounds,
                                    "tables": tables}))
        reports = flink.program(Path(__file__).with_name("nexmark_flink.java"), "NexmarkFlink", plan)
    if not reports:
        raise NotCompared
    return QueryRun(rounds, reports[0]["rows"], query.records(events) / 2, reports[0]["seconds"])


def flink_rate(effort: Effort, flink: Flink, name: str) -> float | None:
    """The better of its rates with and without mini-batches, which can also cost time."""
    query = QUERIES[name]
    probe = query.flink_events // ROUND
    try:
        runs = [effort.long_run(functools.partial(flink_run, flink, name, tuning), probe)
                for tuning in (FLINK_TUNING, {})]
    except NotCompared:
        return None
    rows = {rounds: meander_run(query, rounds).rows for rounds in {run.rounds for run in runs}}
    for run in runs:
        require(rows[run.rounds] == run.rows, f"{name}: {rows[run.rounds]} rows, and {run.rows} from Flink")
    return max(run.million_records_per_s for run in runs)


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
    for name, query in QUERIES.items():
        runs = effort.long_runs(functools.partial(meander_run, query), PROBE_EVENTS // ROUND)
        rows = {run.rounds: run.rows for run in runs}
        require(all(run.rows == rows[run.rounds] > 0 for run in runs), f"{name}: wrong rows in {runs}")
        yield Figure(f"NEXMark {name}, {query.title}", "M records/s",
                     [run.million_records_per_s for run in runs],
                     flink=flink_rate(effort, flink, name) if with_flink else None,
                     at_least=TIMES_FLINK_BY_QUERY.get(name, TIMES_FLINK))


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints the job file that the benchmark times for a query.")
    parser.add_argument("query", choices=QUERIES)
    parser.add_argument("events", type=int, nargs="?", default=PROBE_EVENTS, help="%(default)s by default")
    arguments = parser.parse_args()
    query = QUERIES[arguments.query]
    total = arguments.events
    if not 0 < total < MOST_EVENTS or total % ROUND:
        parser.error(f"the events must be a positive multiple of {ROUND}, below {MOST_EVENTS:,}")
    components = query.job(Events(total, EVENTS_PER_MS), DISCARD)
    json.dump({"job": arguments.query, "checkpoint_interval": "1s", "components": components}, sys.stdout,
              indent=2)
    print()


if __name__ == "__main__":
    main()
