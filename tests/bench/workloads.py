"""The keyed sum as job files, and the results that it must give."""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

from processes import PROGRAM, Failure, Scratch, require, scratch

Json = dict[str, Any]

KEYS = 100_000
# A prime, so as many records in a row as there are keys hold each key once.
MULTIPLIER = 2654435761
TALLY_REPORT = "tally.jsonl"
# So few records that a first run tells the rate quickly.
PROBE = 1_000_000


def write_job(place: Scratch, components: Json, **settings: object) -> Path:
    path = place.folder / "job.yaml"
    job: Json = {"job": "bench", "checkpoint_interval": "1s", **settings, "components": components}
    path.write_text(json.dumps(job))
    return path


def builtin_sum(count: int, sink: Json | None = None, keys: int = KEYS) -> Json:
    fields = {"key": f"n * {MULTIPLIER} % {keys}", "amount": "1"}
    return {
        "numbers": {"type": "generate", "count": count, "fields": fields},
        "sums": {"type": "aggregate", "input": "numbers", "key": "key", "compute": {"amount": "sum(amount)"},
                 "tasks": 2},
        "out": {"input": "sums", **(sink or {"type": "discard"})},
    }


def plugin_sum(place: Scratch, count: int) -> Json:
    return {
        "numbers": {"type": "entries", "count": count},
        "sums": {"type": "add_up", "input": "numbers", "tasks": 2},
        "out": {"input": "sums", **tally_sink(place)},
    }


def tally_sink(place: Scratch, records_per_second: float = 0) -> Json:
    return {"type": "tally", "report": str(place.folder / TALLY_REPORT),
            "records_per_second": records_per_second}


def tally_events(place: Scratch) -> list[Json]:
    report = place.folder / TALLY_REPORT
    require(report.exists(), "no record reached the sink")
    return [json.loads(line) for line in report.read_text().splitlines()]


def tasks_of(job_status: Json, component: str) -> list[Json]:
    return next(each["tasks"] for each in job_status["components"] if each["name"] == component)


def check_counts(job_status: Json, count: int) -> None:
    for component in job_status["components"]:
        require(component["records_in"] == count,
                f"'{component['name']}' took {component['records_in']} records, not {count}")


@functools.cache
def typed_total(count: int) -> int:
    with scratch() as place:
        return int(place.start("expect", PROGRAM, "expect", count).finish())


def check_tally(place: Scratch, count: int) -> None:
    """Of the typed keyed sum, in the program or the plug-in."""
    last = tally_events(place)[-1]
    got, expected = (last["records"], last["sum"]), (count, typed_total(count))
    require(got == expected, f"the sink's count and sum are {got}, not {expected}")


class Output(NamedTuple):
    size: int
    sha256: bytes


@functools.cache
def builtin_output(count: int) -> Output:
    """What a file sink must write for the built-in keyed sum, worked out without Meander."""
    size, digest = 0, hashlib.sha256()
    for n in range(count):
        line = b'{"key":%d,"amount":%d}\n' % (n * MULTIPLIER % KEYS, n // KEYS + 1)
        size += len(line)
        digest.update(line)
    return Output(size, digest.digest())


def check_output(path: Path, count: int) -> None:
    with path.open("rb") as file:
        require(hashlib.file_digest(file, "sha256").digest() == builtin_output(count).sha256,
                f"the output differs from the {count} lines expected")


class BallastedSum:
    """An endless keyed sum with a chosen amount of state.

    The KEYS busy keys make 2 MB. The rest is ballast: the first records each give a further key a text to
    keep. From then on one record in VISIT_EVERY goes to such a key, and its result shows the text's length.
    """

    TEXT_BYTES = 1000
    # A prime, so that the other records still reach every busy key.
    VISIT_EVERY = 101
    # Spreads the visits over all the ballast.
    VISIT_STRIDE = 7919

    def __init__(self, state_mb: int) -> None:
        self.ballast_keys = (state_mb - 2) * 10**6 // self.TEXT_BYTES
        self.filled_after = self.ballast_keys + 2 * KEYS

    def components(self, output: Path, rate: int | None) -> Json:
        ballast = self.ballast_keys
        key = f"n * {MULTIPLIER} % {KEYS}"
        if ballast:
            visited = f"{KEYS} + n * {self.VISIT_STRIDE} % {ballast}"
            key = (f"case when n < {ballast} then {KEYS} + n "
                   f"when n % {self.VISIT_EVERY} = 0 then {visited} else {key} end")
        fields = {"key": key, "text": f"case when n < {ballast} then lpad(n, {self.TEXT_BYTES}, '.') end"}
        return {
            "numbers": {"type": "generate", "fields": fields, **({"rate": rate} if rate else {})},
            "sums": {"type": "aggregate", "input": "numbers", "key": "key", "tasks": 1,
                     "compute": {"amount": "count(*)", "kept": "length(max(text))"}},
            "out": {"type": "file_sink", "input": "sums", "path": output.name},
        }

    def check_output(self, path: Path, count: int) -> None:
        ballast, lines = self.ballast_keys, 0
        amounts = [0] * (KEYS + ballast)
        with path.open("rb") as file:
            for n, line in enumerate(file):
                if n < ballast:
                    key = KEYS + n
                elif ballast and n % self.VISIT_EVERY == 0:
                    key = KEYS + n * self.VISIT_STRIDE % ballast
                else:
                    key = n * MULTIPLIER % KEYS
                amounts[key] += 1
                kept = b"null" if key < KEYS else b"%d" % self.TEXT_BYTES
                if line != b'{"key":%d,"amount":%d,"kept":%s}\n' % (key, amounts[key], kept):
                    raise Failure(f"line {n + 1} of the output is wrong: {line!r}")
                lines += 1
        require(lines == count, f"the output has {lines} lines, not {count}")


class Run(NamedTuple):
    records: int
    seconds: float
    peak_mib: float = 0  # Measured only for a job in one process.

    @property
    def million_records_per_s(self) -> float:
        return self.records / self.seconds / 1e6


def check_checkpoints(place: Scratch, run: Run) -> None:
    """Those before the first record and after the last do not count, since any interval has them."""
    taken = sum(event["event"] == "checkpoint" and 0 < event["records"] < run.records
                for event in tally_events(place))
    require(taken >= run.seconds // 2, f"only {taken} checkpoints in {run.seconds:.1f} s")
