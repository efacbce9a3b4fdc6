"""A cluster of real node processes on free loopback ports."""

import json
import shutil
import socket
from pathlib import Path

from processes import MEANDER, Process, Scratch, await_condition, require
from workloads import Json

HEARTBEAT_TIMEOUT_MS = 2000


def start_etcd(place: Scratch) -> str:
    """One member, with its default timing. Returns its URL once it listens."""
    require(shutil.which("etcd") is not None, "etcd is not installed (Debian's etcd-server)")
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        client_address = first.getsockname()
        client, peer = (f"http://127.0.0.1:{each.getsockname()[1]}" for each in (first, second))
    etcd = place.start("etcd", "etcd", "--name=bench", "--data-dir=etcd", f"--initial-cluster=bench={peer}",
                       f"--listen-client-urls={client}", f"--advertise-client-urls={client}",
                       f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}")

    def listens() -> bool:
        etcd.require_running()
        with socket.socket() as probe:
            return probe.connect_ex(client_address) == 0

    await_condition(listens, "etcd")
    return client


class Cluster:
    """Ready when constructed. Without etcd, the first node holds the store and is the controller."""

    def __init__(self, place: Scratch, names: str, *flags: object, etcd: bool = False) -> None:
        self._place = place
        self._http: dict[str, str] = {}
        self.nodes: dict[str, Process] = {}
        store = [f"--etcd={start_etcd(place)}"] if etcd else []
        for name in names:
            address = self._start_node(name, *store, *flags)
            store = store or [f"--join={address}"]
        await_condition(lambda: sum(node["state"] == "up" for node in self.status(names[0])["nodes"])
                        == len(names), "the nodes to join")

    def http_address(self, name: str) -> str:
        return self._http[name]

    def status(self, at: str) -> Json:
        return json.loads(self.client(at, "status", "--json").finish())

    def submit(self, at: str, job_file: Path) -> None:
        self.client(at, "submit", job_file).finish()

    def wait(self, at: str) -> Json:
        """The job's last status."""
        return json.loads(self.client(at, "wait", "bench", "--json").finish())

    def client(self, at: str, verb: str, *words: object) -> Process:
        return self._place.start(verb, MEANDER, verb, *words, "--at", self._http[at])

    def _start_node(self, name: str, *flags: object) -> str:
        addresses = self._place.folder / f"{name}.address"
        node = self.nodes[name] = self._place.start(
            f"node-{name}", MEANDER, "node", f"--name={name}", f"--data={name}", "--listen=127.0.0.1:0",
            "--http=127.0.0.1:0", f"--address-file={addresses}", f"--files={self._place.folder}",
            f"--heartbeat-timeout={HEARTBEAT_TIMEOUT_MS}ms", *flags)
        await_condition(lambda: node.has_ended() or addresses.exists() and addresses.stat().st_size,
                        f"node {name}")
        node.require_running()
        listen, self._http[name] = addresses.read_text().split()
        return listen
