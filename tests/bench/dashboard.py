"""What an open dashboard costs a job that runs flat out."""

import json
import math
import re
import statistics
import time
import urllib.request
from collections.abc import Iterator

import workloads
from figures import Effort, Figure
from peers import Flink
from processes import MEANDER, await_condition, require, scratch
from workloads import Json

# One dashboard's cost is lost in the noise, so many are played at once and their cost is divided.
DASHBOARDS = 20
# As in apps/dashboard: a poll a second, which asks again for this much of the readings.
OVERLAP_MS = 1500
PERIOD_S = 1
LIMIT_PERCENT = 2

# No proxy may take a request off loopback.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url: str) -> bytes:
    with OPENER.open(url, timeout=30) as reply:
        return reply.read()


def job_status(node: str) -> Json:
    return json.loads(get(f"{node}/v1/jobs/bench"))


def records_read(node: str) -> int:
    return job_status(node)["components"][0]["records_out"]


def rate_with(dashboards: int, node: str) -> float:
    """Records a second over one period, in which each dashboard polls once a second."""
    first, started = records_read(node), time.monotonic()
    polls = dashboards * PERIOD_S
    for poll in range(1, polls + 1):
        get(f"{node}/v1/status")
        view = get(f"{node}/v1/view/{int((time.time() - 1) * 1000) - OVERLAP_MS}")
        require(b'"busy"' in view, "a poll brought no measurements")
        time.sleep(max(0, started + PERIOD_S * poll / polls - time.monotonic()))
    time.sleep(max(0, started + PERIOD_S - time.monotonic()))
    return (records_read(node) - first) / (time.monotonic() - started)


def percent_lost(node: str, rounds: int) -> float:
    rates: dict[int, list[float]] = {0: [], DASHBOARDS: []}
    # In this order a steady drift in the machine's speed cancels out.
    for dashboards in [0, DASHBOARDS, DASHBOARDS, 0] * rounds:
        rates[dashboards].append(rate_with(dashboards, node))
    require(min(rates[0]) > 0, "the job stood still")
    return 100 * (1 - statistics.mean(rates[DASHBOARDS]) / statistics.mean(rates[0])) / DASHBOARDS


def cost(effort: Effort, _flink: Flink) -> Iterator[Figure]:
    with scratch() as place:
        job = workloads.write_job(place, workloads.builtin_sum(10**14))
        run = place.start("meander", MEANDER, "run", job, "--http=127.0.0.1:0")
        await_condition(lambda: run.has_ended() or "started" in run.messages.read_text(), "the job")
        run.require_running()
        node = re.findall(r"http://\S+", run.messages.read_text())[0]
        await_condition(lambda: job_status(node)["stable_step"] > 1, "a checkpoint", interval_s=0.2)

        # A round has two periods with dashboards, and two without.
        rounds = math.ceil(effort.run_s / (2 * PERIOD_S))
        samples = [percent_lost(node, rounds) for _ in range(effort.runs)]
        require(job_status(node)["state"] == "running", "the job did not keep running")
        yield Figure("Throughput lost to an open dashboard", "%", samples, under=LIMIT_PERCENT)
