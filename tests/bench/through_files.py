"""The case that reads a file, filters it and writes a file."""

import json
import os
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from figures import Effort, Figure
from one_process import FLAT_PERCENT, MEMORY_LIMIT_MIB, WARM_S, start_job
from peers import Flink
from processes import require, scratch

LEAST_MB_PER_S = 150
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


def write_input(path: Path, content: Sample, megabytes: float) -> int:
    """Returns the number of blocks."""
    blocks = max(1, round(megabytes * 1e6 / len(content.block)))
    with path.open("wb") as file:
        file.writelines([content.header] + [content.block] * blocks)
        file.flush()
        os.fsync(file.fileno())  # Or the job's syncs would wait for these bytes.
    return blocks


def run_filter(path: Path, content: Sample, blocks: int) -> tuple[float, float]:
    """Returns MB/s of input, and peak memory in MiB."""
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
        return path.stat().st_size / 1e6 / seconds, process.peak_mib


def filter_file(effort: Effort, _: Flink) -> Iterator[Figure]:
    thorough = effort.memory_s >= WARM_S
    megabytes = 600 if thorough else 100
    for name, extension in (("CSV", "csv"), ("JSON Lines", "jsonl")):
        content = sample(extension)
        with scratch() as place:
            path = place.folder / f"in.{extension}"
            blocks = write_input(path, content, megabytes)
            runs = [run_filter(path, content, blocks) for _run in range(effort.runs)]
            yield Figure(f"File to filter to file, {name}", "MB/s", [rate for rate, _mib in runs],
                         over=LEAST_MB_PER_S)
            peaks = [mib for _rate, mib in runs]
            yield Figure(f"Peak memory, {name}, {megabytes} MB", "MiB", peaks, under=MEMORY_LIMIT_MIB)
            if thorough:
                # A shorter input is no measure: its run ends before the queues have ever been full.
                _rate, mib = run_filter(path, content, write_input(path, content, 4 * megabytes))
                yield Figure(f"Peak memory, {name}, {4 * megabytes:,} MB", "MiB", [mib],
                             under=min(MEMORY_LIMIT_MIB, max(peaks) * (1 + FLAT_PERCENT / 100)))
