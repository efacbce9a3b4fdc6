"""The cases that run a cluster: rate, the output gap after a fault, and an idle node's memory."""

import functools
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import workloads
from cluster import HEARTBEAT_TIMEOUT_MS, Cluster
from figures import Effort, Figure
from peers import Flink
from processes import PLUGIN, Process, await_condition, require, scratch
from workloads import Json, Run

GAP_LIMIT_MS = 300
GAP_RATE = 100_000
# By then every key has state, and a checkpoint holds it.
EARLIEST_STRIKE_S = 2.0
STALL_S = 30


def placed(components: Json, **nodes: object) -> Json:
    return {name: options | {"node": nodes[name]} for name, options in components.items()}


def run_on_two_nodes(typed: bool, count: int) -> Run:
    with scratch() as place:
        cluster = Cluster(place, "ab", "--plugin", PLUGIN)
        components = workloads.plugin_sum(place, count) if typed else workloads.builtin_sum(count)
        job = workloads.write_job(place, placed(components, numbers="a", sums=["a", "b"], out="b"),
                                  replicas=2)
        started = time.monotonic()
        cluster.submit("a", job)
        status = cluster.wait("a")
        run = Run(count, time.monotonic() - started)

        workloads.check_counts(status, count)
        if typed:
            workloads.check_tally(place, count)
            workloads.check_checkpoints(place, run)
        busy = sorted(task["node"] for task in workloads.tasks_of(status, "sums") if task["records_in"])
        require(busy == ["a", "b"], f"the keyed tasks ran on {busy}, not on both nodes")
        require(status["replicas"] == 2, "the job did not have two replicas")
        return run


def two_nodes(effort: Effort, flink: Flink) -> Iterator[Figure]:
    for name, typed, times_flink in (("typed plug-in", True, 6), ("job file", False, 6)):
        runs = effort.long_runs(functools.partial(run_on_two_nodes, typed), workloads.PROBE)
        samples = [run.million_records_per_s for run in runs]
        yield Figure(f"Keyed sum on two nodes, {name}", "M records/s", samples,
                     flink=flink.million_records_per_s(processes=2), at_least=times_flink)


@dataclass(frozen=True)
class Fault:
    signal: signal.Signals | None
    at_controller: bool = False


def longest_gap_s(output: Path, victim: Process, fault: Fault, strike_after_s: float, count: int) -> float:
    """Strikes, and returns the longest time from just before then in which the output did not grow."""
    await_condition(lambda: output.exists() and output.stat().st_size, "the first output")
    grew = time.monotonic()
    strike_at = grew + strike_after_s
    size, longest, struck = 0, 0.0, False
    while size < workloads.builtin_output(count).size:
        time.sleep(0.001)
        previous, size, now = size, output.stat().st_size, time.monotonic()
        require(now - grew < STALL_S, f"no output for {STALL_S} s")
        if size > previous:
            if struck:
                longest = max(longest, now - grew)
            grew = now
        if not struck and now >= strike_at:
            struck = True
            if fault.signal:
                victim.send(fault.signal)
    require(struck, "the job ended before the fault")
    return longest


def gap_ms(fault: Fault, strike_after_s: float, victim_index: int, count: int) -> float:
    """Source and sink share a node, and each of the other two has a keyed task."""
    with scratch() as place:
        cluster = Cluster(place, "abc", etcd=fault.at_controller)
        controller = cluster.status("a")["controller"]
        others = [name for name in cluster.nodes if name != controller]
        if fault.at_controller:
            edge, victim, bystander = others[victim_index], controller, others[1 - victim_index]
        else:
            edge, victim, bystander = controller, others[victim_index], others[1 - victim_index]

        output = place.folder / "sums.jsonl"
        components = workloads.builtin_sum(count, {"type": "file_sink", "path": output.name})
        components["numbers"]["rate"] = GAP_RATE
        components = placed(components, numbers=edge, sums=[victim, bystander], out=edge)
        cluster.submit(edge, workloads.write_job(place, components, replicas=2))
        gap_s = longest_gap_s(output, cluster.nodes[victim], fault, strike_after_s, count)

        status = cluster.wait(edge)
        workloads.check_output(output, count)
        restarted = [task["restarts"] > 0 for name in components for task in workloads.tasks_of(status, name)]
        expected = [False, fault.signal is not None, False, False]
        require(restarted == expected, f"which tasks restarted: {restarted}, not {expected}")
        return gap_s * 1000


def gaps_ms(fault: Fault, runs: int, seconds: float) -> list[float]:
    count = round(GAP_RATE * max(seconds, EARLIEST_STRIKE_S + 2))
    # The strikes are spread over a checkpoint interval. The roles alternate, since only one of the two keyed
    # tasks' nodes also holds the copy of the source's log.
    workloads.builtin_output(count)  # Worked out now, so as not to disturb the first run.
    return [gap_ms(fault, EARLIEST_STRIKE_S + (run + 0.5) / runs, run % 2, count) for run in range(runs)]


def kill(effort: Effort, flink: Flink) -> Iterator[Figure]:
    yield Figure("Output gap, no fault", "ms", gaps_ms(Fault(None), min(effort.runs, 2), effort.run_s))
    yield Figure("Output gap, kill -9 of a node", "ms",
                 gaps_ms(Fault(signal.SIGKILL), effort.strikes, effort.run_s),
                 under=GAP_LIMIT_MS, flink=flink.kill_gap_ms(), at_most=0.1)


def freeze(effort: Effort, _: Flink) -> Iterator[Figure]:
    yield Figure("Output gap, frozen node", "ms",
                 gaps_ms(Fault(signal.SIGSTOP), min(effort.runs, 2), effort.run_s),
                 under=HEARTBEAT_TIMEOUT_MS + GAP_LIMIT_MS)


def kill_controller(effort: Effort, _: Flink) -> Iterator[Figure]:
    samples = gaps_ms(Fault(signal.SIGKILL, at_controller=True), min(effort.runs, 2), effort.run_s)
    yield Figure("Output gap, kill -9 of the controller's node", "ms", samples, under=4000)


def idle_node(effort: Effort, _: Flink) -> Iterator[Figure]:
    with scratch() as place:
        cluster = Cluster(place, "abc")
        time.sleep(effort.run_s)
        samples = [node.resident_mib() for node in cluster.nodes.values()]
    yield Figure("Memory of an idle node", "MiB", samples, under=50)
