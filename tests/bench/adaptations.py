"""The cases that reshape a running job: the output gap of an adaptation, and of losing a redundant copy."""

import bisect
import contextlib
import itertools
import json
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import workloads
from across_nodes import GAP_RATE, placed
from cluster import Cluster
from figures import Effort, Figure, Point
from peers import Flink
from processes import PATIENCE_S, Scratch, await_condition, bytes_in, require, scratch
from workloads import BallastedSum

# The watch goes on for a checkpoint interval, to take in the old tasks' end and the new ones' first save.
AFTERMATH_S = 1.1
# A job that has fallen further behind is not running at the stated rate.
MOST_SHORTFALL_PERCENT = 10
REPLICAS = 2
# A node holds a new task's state beside the old tasks', each with its tables; but no more with each round.
BASE_MEMORY_MIB = 200
MOST_STATES_IN_MEMORY = 3


class Growth:
    """Notes the times at which a file grows, while `watch` runs in a thread of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._times: list[float] = []
        self.ended = threading.Event()

    def watch(self) -> None:
        size = 0
        while not self.ended.wait(0.001):
            previous, size = size, self._path.stat().st_size
            if size > previous:
                self._times.append(time.monotonic())

    def longest_gap_ms(self, action: Callable[[], object]) -> float:
        """From the last growth before the action to the first after its aftermath."""
        await_condition(lambda: self._times, "output")
        first = len(self._times) - 1
        action()
        time.sleep(AFTERMATH_S)
        end = time.monotonic()
        await_condition(lambda: self._times[-1] > end, "the output to go on")
        times = self._times[first:bisect.bisect(self._times, end) + 1]
        return 1000 * max(later - earlier for earlier, later in itertools.pairwise(times))


def job_status(cluster: Cluster) -> workloads.Json:
    [status] = cluster.status("a")["jobs"]
    require(status["state"] != "failed", f"the job failed: {status.get('reason')}")
    return status


def records_at_sink(cluster: Cluster) -> int:
    return workloads.tasks_of(job_status(cluster), "out")[0]["records_in"]


def await_stored_state(cluster: Cluster, workload: BallastedSum) -> None:
    await_condition(lambda: records_at_sink(cluster) >= workload.filled_after, "the state to fill", 0.2,
                    PATIENCE_S)
    step = job_status(cluster)["step"]
    await_condition(lambda: job_status(cluster)["stable_step"] >= step, "a checkpoint", 0.2, PATIENCE_S)


class Job:
    """An endless keyed sum, whose source and sink are on node a and whose keyed task starts on b."""

    def __init__(self, place: Scratch, workload: BallastedSum, rate: int | None) -> None:
        self.cluster = Cluster(place, "abc")
        self.output = place.folder / "sums.jsonl"
        self.growth = Growth(self.output)
        self._folder = place.folder
        components = placed(workload.components(self.output, rate), numbers="a", sums="b", out="a")
        self.cluster.submit("a", workloads.write_job(place, components, replicas=REPLICAS))
        await_stored_state(self.cluster, workload)

    def records(self) -> int:
        return records_at_sink(self.cluster)

    def stored_mb(self) -> float:
        return sum(bytes_in(self._folder / name) for name in self.cluster.nodes) / 1e6

    def largest_node_mib(self) -> float:
        return max(node.resident_mib() for node in self.cluster.nodes.values())

    def keyed_nodes(self) -> list[str]:
        return [task["node"] for task in workloads.tasks_of(job_status(self.cluster), "sums")]

    def migration(self) -> list[str]:
        """To the node with the least on its disk, so that all of a large state must be copied."""
        others = set(self.cluster.nodes) - set(self.keyed_nodes())
        target = min(others, key=lambda name: bytes_in(self._folder / name))
        return ["migrate", "--to", target, "--protocol", "rollforward"]

    def adapt(self, verb: str, *flags: str, target: str = "sums") -> float:
        """Returns the seconds that it took."""
        entry = json.loads(self.cluster.client("a", verb, f"bench/{target}", *flags, "--json").finish())
        require(entry["outcome"] == "committed", f"{verb} was {entry['outcome']}")
        return entry["duration_ms"] / 1000


@contextlib.contextmanager
def running(workload: BallastedSum, rate: int | None = GAP_RATE) -> Iterator[Job]:
    """Gives the job once a checkpoint holds its whole state. Afterwards, stops it and checks its output."""
    with scratch() as place:
        job = Job(place, workload, rate)
        watcher = threading.Thread(target=job.growth.watch)
        watcher.start()
        try:
            yield job
        finally:
            job.growth.ended.set()
            watcher.join()
        job.cluster.client("a", "stop", "bench").finish()
        workload.check_output(job.output, job.records())


def gaps_and_durations(job: Job, rounds: int) -> tuple[dict[str, list[float]], list[float]]:
    """Each round takes one task to another node, splits it in two, and merges those."""
    gaps_ms: dict[str, list[float]] = {"no adaptation": [], "migrate": [], "split": [], "merge": []}
    durations_s: list[float] = []
    for _ in range(rounds):
        gaps_ms["no adaptation"].append(job.growth.longest_gap_ms(lambda: time.sleep(1)))
        for words, tasks in ((job.migration(), 1), (["split", "--tasks=2"], 2), (["merge", "--tasks=1"], 1)):
            before = job.keyed_nodes()
            gap_ms = job.growth.longest_gap_ms(lambda: durations_s.append(job.adapt(*words)))
            gaps_ms[words[0]].append(gap_ms)
            after = job.keyed_nodes()
            require(after != before and len(after) == tasks, f"{words[0]} took tasks on {before} to {after}")
    return gaps_ms, durations_s


def pauses(state_mb: int, rounds: int, under_ms: float, flink: Flink | None = None) -> Iterator[Figure]:
    with running(BallastedSum(state_mb)) as job:
        stored_mb = job.stored_mb()
        require(stored_mb >= REPLICAS * state_mb, f"the nodes hold only {stored_mb:.0f} MB")
        started, records = time.monotonic(), job.records()
        gaps_ms, durations_s = gaps_and_durations(job, rounds)
        rate = (job.records() - records) / (time.monotonic() - started)
        memory_mib = job.largest_node_mib()
    state = f"{state_mb:,} MB of state"
    for series, samples in gaps_ms.items():
        name, point = f"Output gap, {series}, {state}", Point(series, state_mb)
        if series == "no adaptation":
            yield Figure(name, "ms", samples, point=point)
        elif flink:
            yield Figure(name, "ms", samples, under_ms, flink.rescale_gap_ms(), at_most=1 / 25, point=point)
        else:
            yield Figure(name, "ms", samples, under_ms, point=point)
    yield Figure(f"Duration of those adaptations, {state}", "s", durations_s)
    yield Figure(f"Shortfall of the rate meanwhile, {state}", "%", [max(0, 100 - 100 * rate / GAP_RATE)],
                 under=MOST_SHORTFALL_PERCENT)
    yield Figure(f"Memory of the largest node after them, {state}", "MiB", [memory_mib],
                 under=BASE_MEMORY_MIB + MOST_STATES_IN_MEMORY * state_mb)
    yield Figure(f"On the nodes' disks before them, {state}", "MB", [stored_mb])


def small_state(effort: Effort, flink: Flink) -> Iterator[Figure]:
    return pauses(2, effort.runs, under_ms=20, flink=flink)


def medium_state(effort: Effort, _: Flink) -> Iterator[Figure]:
    return pauses(100, effort.runs, under_ms=50)


def large_state(effort: Effort, _: Flink) -> Iterator[Figure]:
    return pauses(1000, effort.runs, under_ms=50)


def flat_out(_effort: Effort, _: Flink) -> Iterator[Figure]:
    with running(BallastedSum(2), rate=None) as job:
        before = job.keyed_nodes()
        seconds = job.adapt(*job.migration())
        await_condition(lambda: job.keyed_nodes() != before, "the task to be on its new node")
    yield Figure("Duration of a migration, job running flat out", "s", [seconds])


def lost_copy_gap_ms(victim_index: int) -> float:
    with running(BallastedSum(2)) as job:
        job.adapt("split", "--tasks=2", "--mode=redundant")
        if "a" in (nodes := job.keyed_nodes()):
            job.adapt("migrate", "--to=c", target=f"sums/{nodes.index('a')}")
        time.sleep(AFTERMATH_S)
        nodes = job.keyed_nodes()
        require(sorted(nodes) == ["b", "c"], f"the copies are on {nodes}")
        return job.growth.longest_gap_ms(job.cluster.nodes[nodes[victim_index]].kill)


def redundant(_effort: Effort, _: Flink) -> Iterator[Figure]:
    samples = [lost_copy_gap_ms(victim_index) for victim_index in (0, 1)]
    yield Figure("Output gap, kill -9 of one of two redundant copies", "ms", samples, under=30)
