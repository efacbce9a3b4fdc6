"""The cases of farms and data-parallel operations: rate, speed-up, the solver, and the cost of a switch."""

import functools
import itertools
import json
import statistics
import time
from collections.abc import Iterator

import switch_plot
import workloads
from cluster import Cluster
from figures import Effort, Figure, Peer
from peers import Flink
from processes import BUILD, PATIENCE_S, await_condition, require, scratch
from switch_plot import Cost
from workloads import Json, Run

BENCH = BUILD / "bench"
FARM_PLUGIN = ("--plugin", BENCH / "farm.so")

# What the ASSISTANT paper's farm took for one system of each size in MB.
PAPER_TASK_S = {8: 4.0436, 16: 8.4194, 32: 17.4813}
PAPER_DEGREES = (5, 15, 32)
PROTOCOLS = ("rollforward", "rollback")
# By what factor a switch may take more or less time than predicted. Only real tasks vary.
REAL_TOLERANCE = 1.5
SIMULATED_TOLERANCE = 1.05
BYTES_PER_ROW = 32
# Makes a system's work outweigh its transport, as in the paper.
SOLVER_STEPS = 16


def run_farm(workers: list[str], spend: str, count: int) -> Run:
    """The source, the farm's head and the sink are on node a."""
    with scratch() as place:
        cluster = Cluster(place, "ab", *FARM_PLUGIN)
        job = workloads.write_job(place, {
            "tasks": {"type": "tasks", "count": count, "node": "a"},
            "work": {"type": "successor", "input": "tasks", "spend": spend, "node": "a",
                     "operations": {"farm": {"tasks": len(workers), "node": workers}}},
            "check": {"type": "in_sequence", "input": "work", "node": "a"}})
        started = time.monotonic()
        cluster.submit("a", job)
        status = cluster.wait("a")
        seconds = time.monotonic() - started
        workloads.check_counts(status, count)
        placed = [task["node"] for task in workloads.tasks_of(status, "work") if task["records_in"] > 0]
        require(placed == workers, f"the work was done on {placed}, not on {workers}")
        return Run(count, seconds)


def farm_rates(effort: Effort, workers: list[str], spend: str, probe: int) -> list[float]:
    """In millions of tasks a second."""
    runs = effort.long_runs(functools.partial(run_farm, workers, spend), probe)
    return [run.million_records_per_s for run in runs]


def tiny_tasks(effort: Effort, _: Flink) -> Iterator[Figure]:
    yield Figure("Farm of tiny tasks across two nodes", "M tasks/s",
                 farm_rates(effort, ["b"], "0s", workloads.PROBE), over=1)


def speed_up(effort: Effort, _: Flink) -> Iterator[Figure]:
    one, two = (farm_rates(effort, workers, "10ms", 100) for workers in (["b"], ["a", "b"]))
    ratios = [faster / slower for slower, faster in zip(one, two)]
    yield Figure("Farm of 10 ms tasks, two workers against one", "times", ratios, over=1.8)


def solver(effort: Effort, _: Flink) -> Iterator[Figure]:
    for rows, (kind, dominance) in itertools.product((1000, 1_000_000), (("dominant", 4), ("pivoting", 0))):
        words = BENCH / "solver", rows, dominance, effort.run_s
        with scratch() as place:
            runs = [json.loads(place.start("solver", *words).finish()) for _run in range(effort.runs)]
        require(all(run["difference"] < 1e-8 for run in runs), "the solution differs from dgtsv's")
        yield Figure(f"Tridiagonal solver, {rows:,} rows, {kind}", "ns/row", [run["meander"] for run in runs],
                     peer=Peer("dgtsv", statistics.median(run["dgtsv"] for run in runs)), at_most=1)


def switch_figures(where: str, plot_name: str, costs: list[Cost], tolerance: float) -> Iterator[Figure]:
    medians = []
    for (degree, size_mb, protocol), group in itertools.groupby(sorted(costs), lambda cost: cost[:3]):
        alike = list(group)
        figure = Figure(f"Switch by {protocol}, {size_mb} MB, {degree} workers, {where}", "ms",
                        [cost.measured_ms for cost in alike],
                        peer=Peer("predicted", statistics.median(cost.predicted_ms for cost in alike)))
        medians.append(Cost(degree, size_mb, protocol, figure.median, figure.compared.value or 0))
        yield figure
    for protocol in PROTOCOLS:
        ratios = [cost.measured_ms / cost.predicted_ms for cost in costs
                  if cost.protocol == protocol and cost.predicted_ms > 0]
        require(len(ratios) * len(PROTOCOLS) == len(costs), f"a {protocol} was predicted to cost nothing")
        yield Figure(f"Measured over predicted, {protocol}, {where}", "times", ratios, under=tolerance)
        yield Figure(f"Predicted over measured, {protocol}, {where}", "times", [1 / each for each in ratios],
                     under=tolerance)
    title = f"Cost of a switch from a farm, by task size, {where}"
    (BENCH / plot_name).write_text(switch_plot.svg(title, medians))


class SolverJob:
    """Endless systems, solved by a worker on each of two nodes. Its sink fails it at a wrong result."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    @staticmethod
    def components(size_mb: int) -> Json:
        workers = {"tasks": 2, "node": ["a", "b"]}
        return {"systems": {"type": "systems", "count": size_mb * 10**6 // BYTES_PER_ROW, "node": "a"},
                "solve": {"type": "tridiagonal", "input": "systems", "steps": SOLVER_STEPS, "node": "a",
                          "operations": {"farm": workers, "data_parallel": workers}},
                "check": {"type": "solved_in_sequence", "input": "solve", "node": "a"}}

    def await_results(self, more: int) -> None:
        wanted = self._results() + more
        await_condition(lambda: self._results() >= wanted, "results", 0.1, PATIENCE_S)

    def switch(self, operation: str, protocol: str) -> Json:
        """Returns its entry in the history."""
        self._cluster.client("a", "switch", "bench/solve", "--to", operation, "--protocol", protocol).finish()
        history = json.loads(self._cluster.client("a", "history", "bench", "--json").finish())["history"]
        entry = history[-1]
        require(entry["outcome"] == "committed" and entry["protocol"] == protocol, f"the switch gave {entry}")
        return entry

    def _results(self) -> int:
        status = self._cluster.status("a")["jobs"][0]
        require(status["state"] in ("running", "waiting"), f"the job has ended: {status.get('reason')}")
        return workloads.tasks_of(status, "check")[0]["records_in"]


def switch(effort: Effort, _: Flink) -> Iterator[Figure]:
    costs = []
    for size_mb in PAPER_TASK_S if effort.runs > 1 else [8]:
        with scratch() as place:
            cluster = Cluster(place, "ab", *FARM_PLUGIN)
            cluster.submit("a", workloads.write_job(place, SolverJob.components(size_mb), plugins=["flood"],
                                                    replicas=1))
            job = SolverJob(cluster)
            for protocol in PROTOCOLS * min(effort.runs, 2):
                job.await_results(4)
                entry = job.switch("data_parallel", protocol)
                costs.append(Cost(2, size_mb, protocol, entry["measured_ms"], entry["predicted_ms"]))
                # As in the paper, the model knows what a record costs each operation.
                job.await_results(4)
                job.switch("farm", "rollback")
            job.await_results(4)
    yield from switch_figures("on two nodes", "switch-real.svg", costs, REAL_TOLERANCE)


def simulated_switch(effort: Effort, _: Flink) -> Iterator[Figure]:
    costs = []
    with scratch() as place:
        for degree, size_mb, protocol, seed in itertools.product(PAPER_DEGREES, PAPER_TASK_S, PROTOCOLS,
                                                                 range(1, effort.runs + 1)):
            entry = json.loads(place.start("simulated_switch", BENCH / "simulated_switch",
                                           PAPER_TASK_S[size_mb], degree, protocol, seed).finish())
            costs.append(Cost(degree, size_mb, protocol, entry["measured_ms"], entry["predicted_ms"]))
    yield from switch_figures("simulated", "switch.svg", costs, SIMULATED_TOLERANCE)
