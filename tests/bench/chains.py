"""A chain of 20 maps and filters, beside one map that does the same; and the threads of far longer chains."""

import functools
import json
import time
from collections.abc import Iterator

from figures import Effort, Figure, Peer
from one_process import start_job
from parallel_modules import FARM_PLUGIN
from peers import Flink
from processes import PLUGIN, require, scratch
from workloads import PROBE, Json, Run, check_counts

# Each map is followed by a filter. None of those drops a record, or no single map could do the same.
STEPS = [f"(x * {2 * link + 3} + {link}) % 1000003" for link in range(10)]
LEAST_SHARE = 0.5
CHECKED_RECORDS = 20_000
MOST_THREADS = 48


def chain() -> list[Json]:
    links: list[Json] = []
    for step in STEPS:
        links += [{"type": "map", "fields": {"x": step}}, {"type": "filter", "where": "x >= 0"}]
    return links


def one_map() -> list[Json]:
    return [{"type": "map", "fields": {"x": functools.reduce(lambda x, step: step.replace("x", x), STEPS)}}]


def job(links: list[Json], count: int, sink: Json) -> Json:
    components: Json = {"numbers": {"type": "generate", "count": count, "fields": {"n": "n", "x": "n"}}}
    for index, link in enumerate([*links, sink]):
        components[f"link_{index}"] = {**link, "input": list(components)[-1]}
    return components


def check_results(links: list[Json]) -> None:
    """The timed runs discard their results, so this one writes them."""
    def result(x: int) -> int:
        for link in range(len(STEPS)):
            x = (x * (2 * link + 3) + link) % 1000003
        return x

    with scratch() as place:
        start_job(place, job(links, CHECKED_RECORDS, {"type": "file_sink", "path": "out.jsonl"})).finish()
        rows = list(map(json.loads, (place.folder / "out.jsonl").read_text().splitlines()))
    require(rows == [{"n": n, "x": result(n)} for n in range(CHECKED_RECORDS)],
            f"the results of {len(links)} components are wrong")


def run_links(links: list[Json], count: int) -> Run:
    with scratch() as place:
        process = start_job(place, job(links, count, {"type": "discard"}), "--json")
        status = process.finish()
        run = Run(count, time.monotonic() - process.started)
        check_counts(json.loads(status)["jobs"][0], count)
        return run


def rates(effort: Effort, links: list[Json]) -> list[float]:
    check_results(links)
    return [run.million_records_per_s for run in effort.long_runs(functools.partial(run_links, links), PROBE)]


def twenty_links(effort: Effort, _: Flink) -> Iterator[Figure]:
    alone = Figure("One map that does the work of the chain", "M records/s", rates(effort, one_map()))
    yield alone
    yield Figure("A chain of 20 maps and filters", "M records/s", rates(effort, chain()),
                 peer=Peer("one map", alone.median), at_least=LEAST_SHARE)


def most_threads(source: Json, links: list[Json], seconds: float) -> int:
    """Of a whole run, which lasts about that long."""
    count = round(100 * seconds)
    components = job(links, count, {"type": "discard"}) | {"numbers": source | {"count": count, "rate": 100}}
    with scratch() as place:
        process = start_job(place, components, "--json", "--plugin", PLUGIN, *FARM_PLUGIN)
        most = 0
        while not process.has_ended(0.01):
            most = max(most, process.threads())
        check_counts(json.loads(process.finish())["jobs"][0], count)
        return most


def threads(effort: Effort, _: Flink) -> Iterator[Figure]:
    numbers: Json = {"type": "generate", "fields": {"x": "n"}}
    keyed: Json = {"type": "aggregate", "key": "x", "compute": {"amount": "count(*)"}, "tasks": 125}
    # Single tasks lie between the wide components, or each step would be a message for each pair of tasks.
    entries: Json = {"type": "entries"}
    add_up: Json = {"type": "add_up"}
    shapes: dict[str, tuple[Json, list[Json]]] = {
        "300 built-in components": (numbers, 15 * chain()),
        "1,000 built-in tasks": (numbers, 8 * [keyed, {"type": "filter", "where": "x >= 0"}]),
        "300 components of a plug-in": (entries, 300 * [add_up]),
        "1,000 tasks of a plug-in": (entries, 8 * [add_up | {"tasks": 125}, add_up]),
        "1,000 workers of farms": ({"type": "tasks"}, 8 * [{"type": "successor", "tasks": 125}]),
    }
    for name, (source, links) in shapes.items():
        yield Figure(f"Threads, {name}", "threads", [most_threads(source, links, effort.memory_s)],
                     under=MOST_THREADS + 1)
