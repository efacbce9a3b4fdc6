"""What the cases are given and what they return, and its forms as Markdown and JSON."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeVar


class Timed(Protocol):
    @property
    def seconds(self) -> float: ...


AnyRun = TypeVar("AnyRun", bound=Timed)


@dataclass(frozen=True)
class Effort:
    """A case that times a run either gives it `run_s` as its length, or has `long_runs` size its input."""

    runs: int
    strikes: int  # Runs with kill -9, whose gap depends most on the moment.
    run_s: float  # The least length of a timed run.
    memory_s: float  # The least length of the run that ten times the input is compared with.
    soak_s: int

    def long_runs(self, run_with: Callable[[int], AnyRun], size: int) -> list[AnyRun]:
        """Runs that last `run_s` or more. `size` is the first to try; shorter runs only serve to raise it."""
        found: list[AnyRun] = []
        while len(found) < self.runs:
            run = run_with(size)
            if run.seconds >= self.run_s:
                found.append(run)
            else:
                # Start-up distorts a very short run, so the next is only a better probe.
                aim_s = 1.25 * self.run_s if run.seconds > self.run_s / 8 else self.run_s / 4
                size = math.ceil(size * aim_s / run.seconds)
        return found

    def long_run(self, run_with: Callable[[int], AnyRun], size: int) -> AnyRun:
        return replace(self, runs=1).long_runs(run_with, size)[0]


FULL = Effort(runs=3, strikes=4, run_s=10, memory_s=3.5, soak_s=1200)
QUICK = Effort(runs=1, strikes=2, run_s=2, memory_s=0.8, soak_s=60)


class Point(NamedTuple):
    """A figure's place in the plot of pause against state size."""

    series: str
    state_mb: int


class Peer(NamedTuple):
    """Another program's figure for the same work."""

    name: str
    value: float | None  # None if it was not taken.


@dataclass(frozen=True)
class Figure:
    """`under` bounds every sample, and `over` the median. `at_least` and `at_most` bound the median divided
    by the peer's figure, for which `flink` is short."""

    name: str
    unit: str
    samples: list[float]
    under: float | None = None
    flink: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    point: Point | None = None
    peer: Peer | None = None
    over: float | None = None

    @property
    def compared(self) -> Peer:
        return self.peer or Peer("Flink", self.flink)

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def ratio(self) -> float | None:
        return self.median / self.compared.value if self.compared.value else None

    def targets(self) -> dict[str, bool | None]:
        """Whether each is met; None if it needs a peer's figure that was not taken."""
        found: dict[str, bool | None] = {}
        ratio, peer = self.ratio, self.compared.name
        if self.under is not None:
            found[f"under {amount(self.under, self.unit)}"] = max(self.samples) < self.under
        if self.over is not None:
            found[f"at least {amount(self.over, self.unit)}"] = self.median >= self.over
        if self.at_least is not None:
            found[f"at least {self.at_least:g}x {peer}"] = None if ratio is None else ratio >= self.at_least
        if self.at_most is not None:
            found[f"at most {self.at_most:g}x {peer}"] = None if ratio is None else ratio <= self.at_most
        return found

    @property
    def missed(self) -> bool:
        return False in self.targets().values()

    def as_json(self) -> dict[str, object]:
        return {"name": self.name, "unit": self.unit, "median": self.median, "samples": self.samples,
                "peer": self.compared._asdict(), "ratio": self.ratio, "targets": self.targets()}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def amount(value: float, unit: str) -> str:
    return number(value) + ("" if unit.startswith("%") else " ") + unit


def cells(figure: Figure) -> list[str]:
    verdicts = {True: "met", False: "**missed**", None: "not compared"}
    samples, peer = figure.samples, figure.compared
    return [
        figure.name,
        amount(figure.median, figure.unit),
        f"{number(min(samples))} to {number(max(samples))} ({len(samples)})" if len(samples) > 1 else "(1)",
        "" if peer.value is None else f"{peer.name}: {amount(peer.value, figure.unit)}",
        "" if figure.ratio is None else f"{figure.ratio:.3g}x",
        "; ".join(f"{target}: {verdicts[met]}" for target, met in figure.targets().items()),
    ]


def markdown(figures: list[Figure]) -> str:
    header = ["Figure", "Median", "Range (runs)", "Peer", "Ratio", "Target"]
    body = [cells(figure) for figure in figures]
    widths = [max(map(len, column)) for column in zip(header, *body)]
    rows = [header, ["-" * width for width in widths], *body]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
