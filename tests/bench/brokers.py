"""The brokers' rates: durable delivery beside NATS JetStream, and matching."""

import json
import shutil
import socket
import statistics
from collections.abc import Iterator

from cluster import Cluster
from figures import Effort, Figure, Peer
from peers import Flink
from processes import PROGRAM, Process, await_condition, require, scratch
from workloads import Json

DELIVERY = PROGRAM.parent / "delivery"
JETSTREAM = PROGRAM.parent / "jetstream"
MATCHING = PROGRAM.parent / "matching"


def jetstream_rate(seconds: float) -> float:
    """Thousands of events a second."""
    require(shutil.which("nats-server") is not None, "NATS is not installed (Debian's nats-server)")
    with scratch() as place:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        server = place.start("nats", "nats-server", "-a", "127.0.0.1", "-p", port, "-js", "-sd", "nats")
        await_message(server, "Server is ready")
        return float(place.start("jetstream", JETSTREAM, f"nats://127.0.0.1:{port}", seconds).finish()) / 1000


def await_message(process: Process, text: str) -> None:
    await_condition(lambda: process.has_ended() or text in process.messages.read_text(), process.name)
    process.require_running()


def delivery_rate(names: str, seconds: float) -> float:
    with scratch() as place:
        cluster = Cluster(place, names, "--broker")

        def at_rest() -> bool:
            status = json.loads(cluster.client(names[0], "broker", "status", "--json").finish())
            return status["at_rest"] and len(status["brokers"]) == len(names)

        await_condition(at_rest, "the overlay to come to rest")
        ends = cluster.http_address(names[0]), cluster.http_address(names[-1])
        return float(place.start("delivery", DELIVERY, *ends, seconds).finish()) / 1000


def delivery(effort: Effort, _: Flink) -> Iterator[Figure]:
    seconds = effort.run_s
    peer = Peer("JetStream", statistics.median(jetstream_rate(seconds) for _run in range(effort.runs)))
    yield Figure("Durable delivery, one broker", "k events/s",
                 [delivery_rate("a", seconds) for _run in range(effort.runs)], peer=peer, at_least=3)
    yield Figure("Durable delivery, across two brokers with two copies", "k events/s",
                 [delivery_rate("ab", seconds) for _run in range(effort.runs)], peer=peer)


def match(subscriptions: int, effort: Effort) -> list[Json]:
    reports = []
    for _ in range(effort.runs):
        with scratch() as place:
            program = place.start("matching", MATCHING, subscriptions, effort.run_s)
            reports.append(json.loads(program.finish()) | {"peak_mib": program.peak_mib})
        require(0.5 < reports[-1]["matches_per_event"] < 2, f"the workload is not as stated: {reports[-1]}")
    return reports


def matching(effort: Effort, _: Flink) -> Iterator[Figure]:
    def thousands(reports: list[Json], name: str) -> list[float]:
        return [report[name] / 1000 for report in reports]

    few = Figure("Matching, 100,000 subscriptions", "k events/s",
                 thousands(match(100_000, effort), "events_per_s"), over=500)
    yield few
    many = match(1_000_000, effort)
    yield Figure("Matching, 1,000,000 subscriptions", "k events/s", thousands(many, "events_per_s"), over=250,
                 peer=Peer("100,000", few.median))
    yield Figure("Memory, 1,000,000 subscriptions", "MiB", [report["peak_mib"] for report in many],
                 under=1024)
    yield Figure("Parsing and indexing subscriptions", "k/s", thousands(many, "additions_per_s"))
