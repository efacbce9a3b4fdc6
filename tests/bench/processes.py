"""Child processes: started in a scratch folder, measured through /proc, and always ended."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
MEANDER = BUILD / "bin" / "meander"
PROGRAM = BUILD / "bench" / "keyed_sum"
PLUGIN = BUILD / "bench" / "keyed_sum.so"
LIVE_PLUGIN = BUILD / "bench" / "live.so"

PATIENCE_S = 600
# The user's own cluster and etcd settings must not reach the benchmark's processes.
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not name.startswith(("MEANDER_", "ETCD_"))}


class Failure(Exception):
    """A wrong result, or a run that could not be measured."""


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def await_condition(condition: Callable[[], object], what: str, interval_s: float = 0.02,
                    patience_s: float = 30) -> None:
    deadline = time.monotonic() + patience_s
    while not condition():
        require(time.monotonic() < deadline, f"waited {patience_s} s for {what}")
        time.sleep(interval_s)


def resident_mib(pid: int) -> float:
    pages = Path(f"/proc/{pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGE_SIZE") / 2**20


def bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):  # The nodes delete files meanwhile.
                total += Path(parent, name).stat().st_size
    return total


class Process:
    """Its standard input stays open, and its output and messages go to files in `folder`."""

    def __init__(self, folder: Path, name: str, words: list[str]) -> None:
        self.name = name
        self.output = folder / f"{name}.out"
        self.messages = folder / f"{name}.err"
        self.peak_mib = 0.0  # Known once it has ended.
        with self.output.open("wb") as output, self.messages.open("wb") as messages:
            self.started = time.monotonic()
            self._child = subprocess.Popen(words, cwd=folder, env=ENVIRONMENT, bufsize=0,
                                           stdin=subprocess.PIPE, stdout=output, stderr=messages)
        self._end = os.pidfd_open(self._child.pid)

    def has_ended(self, within_s: float = 0) -> bool:
        if self._child.returncode is None and select.select([self._end], [], [], within_s)[0]:
            _, status, usage = os.wait4(self._child.pid, 0)
            self._child.returncode = os.waitstatus_to_exitcode(status)
            self.peak_mib = usage.ru_maxrss / 1024
        return self._child.returncode is not None

    def finish(self) -> str:
        """Waits for it to succeed, and returns its output."""
        require(self.has_ended(PATIENCE_S), f"{self.name} did not end within {PATIENCE_S} s")
        require(self._child.returncode == 0, self._ending())
        return self.output.read_text()

    def require_running(self) -> None:
        if self.has_ended():
            raise Failure(self._ending())

    def feed(self, text: str) -> None:
        assert self._child.stdin
        self._child.stdin.write(text.encode())

    def send(self, number: signal.Signals) -> None:
        # Not Popen.send_signal, which would reap the child and lose its peak memory.
        if not self.has_ended():
            os.kill(self._child.pid, number)

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        self.has_ended(PATIENCE_S)

    def close(self) -> None:
        self.kill()
        os.close(self._end)
        assert self._child.stdin
        self._child.stdin.close()

    def cpu_seconds(self) -> float:
        self.require_running()
        after_name = Path(f"/proc/{self._child.pid}/stat").read_text().rpartition(")")[2].split()
        user, system = after_name[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def resident_mib(self) -> float:
        self.require_running()
        return resident_mib(self._child.pid)

    def threads(self) -> int:
        return sum(1 for _ in Path(f"/proc/{self._child.pid}/task").iterdir())

    def children(self) -> list[int]:
        found: list[int] = []
        for thread in Path(f"/proc/{self._child.pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
                found += map(int, (thread / "children").read_text().split())
        return found

    def _ending(self) -> str:
        last_words = " / ".join(self.messages.read_text(errors="replace").splitlines()[-3:])
        return f"{self.name} ended with status {self._child.returncode}: {last_words}"


class Scratch:
    """A folder, and the processes that run in it."""

    def __init__(self, folder: Path, cleanup: contextlib.ExitStack) -> None:
        self.folder = folder
        self._cleanup = cleanup

    def start(self, name: str, *words: object) -> Process:
        process = Process(self.folder, name, [str(word) for word in words])
        self._cleanup.callback(process.close)
        return process


@contextlib.contextmanager
def scratch() -> Iterator[Scratch]:
    with contextlib.ExitStack() as cleanup:
        # In the build folder, since /tmp may be in memory, where a sync costs nothing.
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=PROGRAM.parent))
        yield Scratch(Path(folder), cleanup)
