"""The cases that run a job in one process: rate, memory, start-up and idleness."""

import contextlib
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import workloads
from figures import Effort, Figure
from peers import Flink
from processes import MEANDER, PLUGIN, PROGRAM, Process, Scratch, await_condition, require, scratch
from workloads import Json, Run

MEMORY_LIMIT_MIB = 150
# Memory counts as flat while it grows by less than this.
FLAT_PERCENT = 25
# The first checkpoints fill the write buffers, so a shorter run is no measure of flatness.
WARM_S = 3.5
# Processor time is counted in ticks of 10 ms, too coarse for a shorter watch.
LEAST_IDLE_S = 4


def start_job(place: Scratch, components: Json, *flags: object) -> Process:
    return place.start("meander", MEANDER, "run", workloads.write_job(place, components), *flags)


def start_typed(place: Scratch, count: int, sink_rate: float = 0) -> Process:
    return place.start("keyed_sum", PROGRAM, "run", count, workloads.TALLY_REPORT, sink_rate)


def start_builtin_with_slow_sink(place: Scratch, count: int, sink_rate: float) -> Process:
    components = workloads.builtin_sum(count, workloads.tally_sink(place, sink_rate))
    return start_job(place, components, "--plugin", PLUGIN)


def run_typed(count: int) -> Run:
    with scratch() as place:
        process = start_typed(place, count)
        process.finish()
        run = Run(count, time.monotonic() - process.started, process.peak_mib)
        workloads.check_tally(place, count)
        workloads.check_checkpoints(place, run)
        return run


def run_builtin(count: int) -> Run:
    with scratch() as place:
        process = start_job(place, workloads.builtin_sum(count), "--json")
        status = process.finish()
        run = Run(count, time.monotonic() - process.started, process.peak_mib)
        workloads.check_counts(json.loads(status)["jobs"][0], count)
        return run


def check_builtin_sums() -> None:
    """The timed runs discard their results, so this one writes them."""
    count = 5 * workloads.KEYS
    with scratch() as place:
        start_job(place, workloads.builtin_sum(count, {"type": "file_sink", "path": "sums.jsonl"})).finish()
        workloads.check_output(place.folder / "sums.jsonl", count)


@dataclass(frozen=True)
class Form:
    """One way to write the keyed sum."""

    name: str
    times_flink: float
    most_of_flinks_memory: float | None
    run: Callable[[int], Run]
    start_with_slow_sink: Callable[[Scratch, int, float], Process]


FORMS = [Form("typed API", 10, 0.1, run_typed, start_typed),
         Form("job file", 12, None, run_builtin, start_builtin_with_slow_sink)]


def keyed_sum(effort: Effort, flink: Flink) -> Iterator[Figure]:
    check_builtin_sums()
    for form in FORMS:
        runs = effort.long_runs(form.run, workloads.PROBE)
        yield Figure(f"Keyed sum, {form.name}", "M records/s", [run.million_records_per_s for run in runs],
                     flink=flink.million_records_per_s(processes=1), at_least=form.times_flink)


def peak_with_slow_sink(form: Form, count: int, sink_rate: float, seconds: float) -> float:
    """The job would take far too long to finish, so it is killed after `seconds`."""
    with scratch() as place:
        process = form.start_with_slow_sink(place, count, sink_rate)
        time.sleep(seconds)
        process.require_running()
        process.kill()
        require(workloads.tally_events(place)[-1]["records"] > 0, "no record reached the slow sink")
        return process.peak_mib


def memory(effort: Effort, flink: Flink) -> Iterator[Figure]:
    for form in FORMS:
        base = replace(effort, run_s=effort.memory_s).long_run(form.run, workloads.PROBE)
        name = f"Peak memory, {form.name}"
        yield Figure(name, "MiB", [base.peak_mib], under=MEMORY_LIMIT_MIB, flink=flink.resident_mib(),
                     at_most=form.most_of_flinks_memory)
        flat_mib: float = MEMORY_LIMIT_MIB
        if effort.memory_s >= WARM_S:
            flat_mib = min(flat_mib, base.peak_mib * (1 + FLAT_PERCENT / 100))
        count = 10 * base.records
        yield Figure(f"{name}, 10x the input", "MiB", [form.run(count).peak_mib], under=flat_mib)
        slow_mib = peak_with_slow_sink(form, count, base.records / base.seconds / 100, effort.run_s)
        yield Figure(f"{name}, sink 100x too slow", "MiB", [slow_mib], under=flat_mib)


def first_typed_result_ms() -> float:
    count = 10 * workloads.KEYS
    with scratch() as place:
        process = start_typed(place, count)
        process.finish()
        workloads.check_tally(place, count)
        first = next(event for event in workloads.tally_events(place) if event["event"] == "first")
        return first["monotonic_ns"] / 1e6 - process.started * 1000


def first_builtin_result_ms() -> float:
    count = 5 * workloads.KEYS
    with scratch() as place:
        process = start_job(place, workloads.builtin_sum(count, {"type": "file_sink", "path": "-"}))
        await_condition(lambda: process.output.stat().st_size or process.has_ended(), "output", 0.001)
        seconds = time.monotonic() - process.started
        process.finish()
        workloads.check_output(process.output, count)
        return seconds * 1000


def start_up(effort: Effort, flink: Flink) -> Iterator[Figure]:
    for name, measure in (("typed API", first_typed_result_ms), ("job file", first_builtin_result_ms)):
        samples = [measure() for _ in range(effort.runs + 2)]
        yield Figure(f"Start to first result, {name}", "ms", samples, under=300,
                     flink=flink.first_result_ms())


IDLE_SOURCES: dict[str, Json] = {
    "standard input left open": {"type": "file_source", "path": "-", "format": "jsonl"},
    "one record a second": {"type": "generate", "rate": 1, "fields": {"key": "n % 10", "amount": "1"}},
}


def start_idle_job(place: Scratch, source: Json) -> Process:
    components = workloads.builtin_sum(0, {"type": "file_sink", "path": "-"}) | {"numbers": source}
    process = start_job(place, components)
    process.feed('{"key":0,"amount":1}\n')
    await_condition(lambda: process.output.stat().st_size or process.has_ended(), "an idle job's output")
    process.require_running()
    require(process.output.read_text().startswith('{"key":0,"amount":1}\n'), "an idle job's output is wrong")
    return process


def idle(effort: Effort, _: Flink) -> Iterator[Figure]:
    idle_s = max(effort.run_s, LEAST_IDLE_S)
    # Processor time is counted for each process, so they can all wait side by side.
    with contextlib.ExitStack() as stack:
        jobs = {name: [start_idle_job(stack.enter_context(scratch()), source) for _run in range(effort.runs)]
                for name, source in IDLE_SOURCES.items()}
        time.sleep(1)
        before = {job: job.cpu_seconds() for group in jobs.values() for job in group}
        time.sleep(idle_s)
        percent = {job: 100 * (job.cpu_seconds() - used) / idle_s for job, used in before.items()}
    for name, group in jobs.items():
        yield Figure(f"Idle job, {name}", "% of a core", [percent[job] for job in group], under=1)
