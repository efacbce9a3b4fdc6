"""Flink's figures, from the peer programs that are kept outside the project."""

import functools
import json
import os
import subprocess
import sys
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

    def _output(self, *words: str) -> str | None:
        if self._launcher is None:
            return None
        name = " ".join(("flink", *words))
        print(f"bench:   {name}", file=sys.stderr)
        with subprocess.Popen([str(self._launcher), *words], stdout=subprocess.PIPE, text=True) as peer:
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
        foreign_cores = report.get("foreign_cores", 0)
        if foreign_cores > MOST_FOREIGN_CORES:
            self.failures.append(f"{name} is not compared: other processes used {foreign_cores} cores")
            return None
        return report
