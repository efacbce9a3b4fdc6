"""The time from a live source to a sink on another node, beside the time that the disk takes to sync."""

import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import workloads
from across_nodes import GAP_RATE, placed
from adaptations import REPLICAS, await_stored_state
from cluster import Cluster
from figures import Effort, Figure
from peers import Flink
from processes import LIVE_PLUGIN, Scratch, bytes_in, require, scratch
from workloads import BallastedSum, Json

PERCENTILES = {"median": 50, "99th percentile": 99, "longest": 100}
SYNCS = 1000
# About what the source logs in a millisecond.
SYNCED_BYTES = 4096


def sync_times_ms(folder: Path) -> list[float]:
    times_ms = []
    with (folder / "synced").open("wb", buffering=0) as file:
        for _ in range(SYNCS):
            started = time.monotonic()
            file.write(bytes(SYNCED_BYTES))
            os.fdatasync(file.fileno())
            times_ms.append(1000 * (time.monotonic() - started))
    return times_ms


def percentiles_ms(histogram: Path, count: int) -> dict[str, float]:
    """Each is the upper bound of its bucket."""
    buckets = [tuple(map(int, line.split())) for line in histogram.read_text().splitlines()]
    timed = sum(records for _, records in buckets)
    require(timed == count, f"the sink timed {timed} records, not {count}")
    found: dict[str, float] = {}
    seen = 0
    for bound_us, records in buckets:
        seen += records
        for name, percent in PERCENTILES.items():
            if 100 * seen >= percent * count:
                found.setdefault(name, bound_us / 1000)
    return found


def probe_job(workload: BallastedSum, count: int, cue: Path, histogram: Path) -> Json:
    return {
        "numbers": {"type": "probes", "records_per_second": GAP_RATE, "count": count, "cue": str(cue),
                    "ballast_keys": workload.ballast_keys, "text_bytes": workload.TEXT_BYTES,
                    "visit_every": workload.VISIT_EVERY, "visit_stride": workload.VISIT_STRIDE},
        "sums": {"type": "count_visit", "input": "numbers"},
        "out": {"type": "stopwatch", "input": "sums", "report": str(histogram),
                "text_bytes": workload.TEXT_BYTES},
    }


def latencies_ms(place: Scratch, state_mb: int, seconds: float) -> dict[str, float]:
    """The sink fails the job at a record that is out of place or has a wrong result."""
    workload, count = BallastedSum(state_mb), round(seconds * GAP_RATE)
    cue, histogram = place.folder / "cue", place.folder / "histogram"
    cluster = Cluster(place, "ab", "--plugin", LIVE_PLUGIN)
    components = placed(probe_job(workload, count, cue, histogram), numbers="a", sums="b", out="b")
    cluster.submit("a", workloads.write_job(place, components, replicas=REPLICAS))
    await_stored_state(cluster, workload)
    for name in cluster.nodes:
        stored_mb = bytes_in(place.folder / name) / 1e6
        require(stored_mb >= state_mb, f"node {name} holds only {stored_mb:.0f} MB")
    cue.touch()

    status = cluster.wait("a")
    workloads.check_counts(status, workloads.tasks_of(status, "numbers")[0]["records_in"])
    require(status["replicas"] == REPLICAS, "the job did not have two replicas")
    tasks = [task for name in components for task in workloads.tasks_of(status, name)]
    require(not any(task["restarts"] for task in tasks), "a task was restarted")
    return percentiles_ms(histogram, count)


def measure(state_mb: int, runs: int, seconds: float, limits_ms: dict[str, float]) -> Iterator[Figure]:
    syncs, found = [], []
    for _ in range(runs):
        with scratch() as place:
            syncs.append(statistics.quantiles(sync_times_ms(place.folder), n=100))
            found.append(latencies_ms(place, state_mb, seconds))
    state = f"{state_mb:,} MB of state"
    for name in PERCENTILES:
        yield Figure(f"Latency, {name}, {state}", "ms", [run[name] for run in found], limits_ms.get(name))
    for name in ("median", "99th percentile"):
        samples = [run[PERCENTILES[name] - 1] for run in syncs]
        yield Figure(f"The disk's own sync, {name}, before {state}", "ms", samples)


def small_state(effort: Effort, _: Flink) -> Iterator[Figure]:
    return measure(2, effort.runs, effort.run_s, {"median": 2, "99th percentile": 10})


def large_state(effort: Effort, _: Flink) -> Iterator[Figure]:
    # Long enough to take in the rewriting of whole key groups, which begins after 32 checkpoints.
    return measure(1000, 1, 4 * effort.run_s, {"99th percentile": 25})
