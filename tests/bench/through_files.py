"""The case that reads a file, filters it and writes a file."""

import functools
import json
import os
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from figures import Effort, Figure
from one_process import FLAT_PERCENT, MEMORY_LIMIT_MIB, WARM_S, start_job
from peers import Flink
from processes import require, scratch

LEAST_MB_PER_S = 150
# A shorter input is no measure of memory: its run ends before the queues have ever been full.
WARM_MB = 600
BLOCK_ROWS = 20_000
LEAST_FLOW = 1000
RIVERS = ["Potomac River", "Hogue Creek", "Río Grande", "Snake River, upper", "Colorado River"]


@dataclass(frozen=True)
class Sample:
    """A file is `header` and then `block` many times. The filter lets `kept` of each block through."""

    header: bytes
    block: bytes
    kept: bytes


def sample(extension: str) -> Sample:
    chance = random.Random(1)
    start = datetime(2017, 1, 1)
    rows = [{"time": f"{start + timedelta(seconds=n):%Y-%m-%dT%H:%M:%SZ}",
             "site": f"0{chance.randrange(10**6, 10**7)}", "river": chance.choice(RIVERS),
             "flow": chance.randrange(20_000) / 10, "level": chance.randrange(1000)}
            for n in range(BLOCK_ROWS)]

    def line(row: dict[str, object]) -> str:
        if extension == "jsonl":
            return json.dumps(row, separators=(",", ":"), ensure_ascii=False) + "\n"
        return ",".join(f'"{cell}"' if "," in cell else cell for cell in map(str, row.values())) + "\n"

    return Sample((",".join(rows[0]) + "\n").encode() if extension == "csv" else b"",
                  "".join(map(line, rows)).encode(),
                  "".join(line(row) for row in rows if float(str(row["flow"])) > LEAST_FLOW).encode())


class FileRun(NamedTuple):
    megabytes: float
    seconds: float
    peak_mib: float


def write_input(path: Path, content: Sample, blocks: int) -> None:
    if path.exists() and path.stat().st_size == len(content.header) + blocks * len(content.block):
        return
    with path.open("wb") as file:
        file.writelines([content.header] + [content.block] * blocks)
        file.flush()
        os.fsync(file.fileno())  # Or the job's syncs would wait for these bytes.


def run_filter(path: Path, content: Sample, megabytes: int) -> FileRun:
    blocks = max(1, round(megabytes * 1e6 / len(content.block)))
    write_input(path, content, blocks)
    with scratch() as place:
        output = place.folder / f"out{path.suffix}"
        process = start_job(place, {
            "gauges": {"type": "file_source", "path": str(path), "time": "time"},
            "high": {"type": "filter", "input": "gauges", "where": f"flow > {LEAST_FLOW}"},
            "out": {"type": "file_sink", "input": "high", "path": str(output)}})
        process.finish()
        seconds = time.monotonic() - process.started
        with output.open("rb") as written:
            pieces = [content.header] + [content.kept] * blocks
            require(all(written.read(len(piece)) == piece for piece in pieces) and not written.read(1),
                    f"{output.name} is not what the filter should let through")
        return FileRun(path.stat().st_size / 1e6, seconds, process.peak_mib)


def filter_file(effort: Effort, _: Flink) -> Iterator[Figure]:
    for name, extension in (("CSV", "csv"), ("JSON Lines", "jsonl")):
        with scratch() as place:
            run_with = functools.partial(run_filter, place.folder / f"in.{extension}", sample(extension))
            megabytes = 100
            flat_mib: float = MEMORY_LIMIT_MIB
            if effort.memory_s >= WARM_S:
                base_mib = run_with(WARM_MB).peak_mib
                yield Figure(f"Peak memory, {name}, {WARM_MB} MB", "MiB", [base_mib], under=MEMORY_LIMIT_MIB)
                megabytes, flat_mib = 4 * WARM_MB, min(flat_mib, base_mib * (1 + FLAT_PERCENT / 100))
            runs = effort.long_runs(run_with, megabytes)
        yield Figure(f"File to filter to file, {name}", "MB/s", [run.megabytes / run.seconds for run in runs],
                     over=LEAST_MB_PER_S)
        yield Figure(f"Peak memory, {name}, {runs[-1].megabytes:,.0f} MB", "MiB",
                     [run.peak_mib for run in runs], under=flat_mib)
