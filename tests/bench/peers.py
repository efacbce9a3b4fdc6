"""Flink's figures, from the peer programs that are kept outside the project."""

import functools
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from processes import BUILD
from workloads import Json

# The launcher installs Flink on first use.
PATIENCE_S = 600
# Other work on the machine slows Flink several times over, which would flatter every ratio.
MOST_FOREIGN_CORES = 0.25


def peers_folder() -> Path:
    return Path(os.environ.get("MEANDER_PEERS") or BUILD.parent.parent / "shared" / "peers")


def find_flink() -> Path | None:
    launcher = peers_folder() / "flink" / "flink"
    if launcher.is_file():
        return launcher
    print(f"bench: there is no {launcher}, so these are Meander's figures alone; "
          "MEANDER_PEERS names the peers' folder", file=sys.stderr)
    return None


def installed_libraries() -> Path:
    """Where the launcher puts Flink's."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "meander-peers" / "flink" / "lib"


def foreign_cpu_seconds() -> float:
    """The machine's processor time, less that of this process and of its children that have ended."""
    user, nice, system, _idle, _waiting, *rest = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + sum(rest)) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


class Flink:
    """Runs each mode at most once. A figure is None without a launcher, or if the run is of no use."""

    def __init__(self, launcher: Path | None) -> None:
        self._launcher = launcher
        self._report = functools.cache(self._run)
        self.reports: list[Json] = []
        self.failures: list[str] = []

    def million_records_per_s(self, processes: int) -> float | None:
        report = self._report("tput", "--tms", str(processes))
        return report["records_per_s"] / 1e6 if report else None

    def resident_mib(self) -> float | None:
        report = self._report("tput", "--tms", "1")
        return sum(report["rss_mib"]) if report else None

    def first_result_ms(self) -> float | None:
        report = self._report("tput", "--tms", "1")
        return report["first_result_s"] * 1000 if report else None

    def kill_gap_ms(self) -> float | None:
        report = self._report("kill", "--tuned")
        return report["output_gap_s"] * 1000 if report else None

    def rescale_gap_ms(self) -> float | None:
        report = self._report("rescale", "--tuned")
        return report["output_gap_s"] * 1000 if report else None

    def sql(self, script: Path) -> str | None:
        """The rows of the script's queries, a line each."""
        return self._output("sql", str(script))

    def program(self, source: Path, main_class: str, plan: Path) -> list[Json]:
        """The lines of JSON that a Java program prints; none if the run is of no use.

        It is for what needs settings, which `sql` does not take. The launcher must have run before, since it
        installs Flink. The classes are put beside `plan`, which is the program's argument.
        """
        classes = f"{plan.parent}:{installed_libraries()}/*"
        # As the launcher runs SQL: in a network namespace of its own.
        script = 'javac -proc:none -cp "$1" -d "$2" "$3" && ip link set lo up && exec java -cp "$1" "$4" "$5"'
        words = ["unshare", "--net", "sh", "-c", script, "-", classes, plan.parent, source, main_class, plan]
        name = f"flink {source.name}"
        started, foreign_before = time.monotonic(), foreign_cpu_seconds()
        output = self._output_of(name, [str(word) for word in words])
        if output is None:
            return []
        foreign_cores = round((foreign_cpu_seconds() - foreign_before) / (time.monotonic() - started), 2)
        reports = [json.loads(line) | {"foreign_cores": foreign_cores} for line in output.splitlines()
                   if line.startswith("{")]
        self.reports += reports
        return reports if self._was_alone(name, foreign_cores) else []

    def _output(self, *words: str) -> str | None:
        if self._launcher is None:
            return None
        return self._output_of(" ".join(("flink", *words)), [str(self._launcher), *words])

    def _output_of(self, name: str, command: list[str]) -> str | None:
        print(f"bench:   {name}", file=sys.stderr)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as peer:
            try:
                output, _ = peer.communicate(timeout=PATIENCE_S)
            except subprocess.TimeoutExpired:
                output = ""
            finally:
                # On SIGTERM it ends the JVMs that it started, which SIGKILL would leave behind.
                peer.terminate()
        if peer.returncode != 0 or not output:
            self.failures.append(f"{name} ended with status {peer.returncode}")
            return None
        return output

    def _run(self, *words: str) -> Json | None:
        output = self._output(*words)
        if output is None:
            return None
        name = " ".join(("flink", *words))
        report = json.loads(output.splitlines()[-1])
        self.reports.append(report)
        # Only `tput` watches the machine while it measures; the others do while the cluster starts.
        foreign_cores = report.get("foreign_cores", report["startup_foreign_cores"])
        return report if self._was_alone(name, foreign_cores) else None

    def _was_alone(self, name: str, foreign_cores: float) -> bool:
        if foreign_cores > MOST_FOREIGN_CORES:
            self.failures.append(f"{name} is not compared: other processes used {foreign_cores} cores")
        return foreign_cores <= MOST_FOREIGN_CORES
