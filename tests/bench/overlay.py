"""What a change of the broker overlay costs: the pause in delivery, and the work in the store."""

import http.client
import json
import socket
import string
import threading
import time
from collections.abc import Iterator
from itertools import pairwise

from cluster import Cluster
from figures import QUICK, Effort, Figure
from peers import Flink
from processes import Process, await_condition, require, scratch
from workloads import Json

PAUSE_TARGET_MS = 50
EVENT_INTERVAL_S = 0.001
EVENT_BYTES = 100
SETTLING_S = 0.3


def call(cluster: Cluster, method: str, path: str, content: Json | None = None) -> Json:
    connection = http.client.HTTPConnection(cluster.http_address("a"), timeout=60)
    sent = None if content is None else json.dumps(content)
    connection.request(method, path, sent, {"Content-Type": "application/json"})
    reply = connection.getresponse()
    body = reply.read().decode()
    connection.close()
    require(reply.status == 200, f"{path} answered {reply.status}: {body}")
    return json.loads(body)


def change(cluster: Cluster, action: str, node: str, neighbors: str = "") -> None:
    call(cluster, "POST", f"/v1/brokers/{node}/{action}", {"neighbors": list(neighbors)})


def await_rest(cluster: Cluster) -> Json:
    await_condition(lambda: call(cluster, "GET", "/v1/brokers")["at_rest"], "the overlay to rest", 0.05)
    return call(cluster, "GET", "/v1/brokers")


class Flow:
    """A thousand events a second from one node to another, with the time at which each arrives."""

    def __init__(self, cluster: Cluster, source: str, target: str) -> None:
        self._sent = 0
        self._ends = threading.Event()
        self._numbers: list[int] = []
        self._arrivals: list[float] = []
        connection = http.client.HTTPConnection(cluster.http_address(target))
        connection.request("GET", "/v1/events?where=n%3E0")
        self._socket = connection.sock
        self._stream = connection.getresponse()
        require(b"subscribed" in self._stream.readline(), "the subscription did not begin")
        publisher = cluster.client(source, "publish")
        self._feeder = threading.Thread(target=self._feed, args=[publisher], daemon=True)
        self._feeder.start()
        threading.Thread(target=self._read, daemon=True).start()
        await_condition(lambda: len(self._numbers) > 200, "events to flow")

    def longest_gap_ms(self, since: float) -> float:
        now = time.monotonic()
        times = [since, *(each for each in self._arrivals[:] if since < each < now), now]
        return 1000 * max(later - earlier for earlier, later in pairwise(times))

    def check(self) -> None:
        self._ends.set()
        self._feeder.join()
        await_condition(lambda: len(self._numbers) >= self._sent, "the last events")
        self._socket.shutdown(socket.SHUT_RDWR)
        require(self._numbers == list(range(1, self._sent + 1)), "events were lost, repeated or reordered")

    def _feed(self, publisher: Process) -> None:
        while not self._ends.wait(EVENT_INTERVAL_S):
            self._sent += 1
            publisher.feed(f'{{"n":{self._sent},"pad":"'.ljust(EVENT_BYTES - 3, "x") + '"}\n')

    def _read(self) -> None:
        try:
            for line in self._stream:
                if line.startswith(b"{"):
                    self._arrivals.append(time.monotonic())
                    self._numbers.append(json.loads(line)["n"])
        except (OSError, http.client.HTTPException):
            pass  # The stream has no end but this; check() says whether it came too soon.


def pause(effort: Effort, _: Flink) -> Iterator[Figure]:
    changes = {
        "a broker on the route leaves": ("leave", "c"),
        "a broker joins": ("join", "c", "bd"),
        "the publisher's broker leaves": ("leave", "b"),
        "the publisher's broker joins again": ("join", "b", "c"),
    }
    gaps: dict[str, list[float]] = {name: [] for name in ["no change", *changes]}
    with scratch() as place:
        cluster = Cluster(place, "abcd")
        for node, neighbors in (("b", ""), ("c", "b"), ("d", "c")):
            change(cluster, "join", node, neighbors)
        await_rest(cluster)
        flow = Flow(cluster, "b", "d")
        for _run in range(2 * effort.runs):
            for name, samples in gaps.items():
                started = time.monotonic()
                if name in changes:
                    change(cluster, *changes[name])
                time.sleep(SETTLING_S)
                samples.append(flow.longest_gap_ms(started))
                await_rest(cluster)
        flow.check()
    for name, samples in gaps.items():
        yield Figure(f"Longest gap in delivery: {name}", "ms", samples,
                     under=PAUSE_TARGET_MS if name in changes else None)


def store_cost(effort: Effort, _: Flink) -> Iterator[Figure]:
    sizes = (2, 4, 8) if effort is QUICK else (2, 4, 8, 16, 32)
    names = string.ascii_letters[:sizes[-1]]
    with scratch() as place:
        cluster = Cluster(place, names)

        def cost(action: str, node: str, brokers: int) -> Json:
            change(cluster, action, node)
            last: Json = await_rest(cluster)["changes"][-1]
            require((last["operation"], last["broker"], last["brokers"]) == (action, node, brokers),
                    f"the last change was {last}")
            return last

        for size, node in enumerate(names, start=1):
            joined = cost("join", node, size)
            if size not in sizes:
                continue
            for name, spent in (("Join, to", joined), ("Leave, from", cost("leave", node, size - 1))):
                yield Figure(f"{name} {size} brokers: store operations", "calls", [spent["store_operations"]])
                yield Figure(f"{name} {size} brokers: store bytes", "KiB", [spent["store_bytes"] / 1024])
            cost("join", node, size)
