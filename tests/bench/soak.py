"""A long run under `meander chaos`, in which the nodes' memory, disks and open files must level off."""

import contextlib
import itertools
import json
import os
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import workloads
from figures import Effort, Figure, Peer
from peers import Flink
from processes import (LIVE_PLUGIN, MEANDER, PATIENCE_S, Process, Scratch, await_condition, bytes_in, require,
                       resident_mib, scratch)
from workloads import Json

# It has the store and the controller, and is never killed, since a restart would hide a leak.
SURVIVOR = "n1"
NODES = [SURVIVOR, "n2", "n3"]
SEED = 1
RECORDS_PER_S = 10_000
KEYS = 100
# The mean time from one fault to the next, and likewise for adaptations.
EVERY_MS = 3000
SAMPLE_EVERY_S = 0.5
# The last third's peak counts as level up to this multiple of the middle third's.
MOST_GROWTH = 1.1
# Write buffers and the history of adaptations take minutes to fill, so a shorter run is not judged.
WARM_S = 900


def random_fault(dice: random.Random) -> Json:
    node, mortal = dice.choice(NODES), dice.choice(NODES[1:])
    faults: list[Json] = [
        {"kill": mortal},
        {"disk": mortal, "mode": dice.choice(["lose-unsynced", "tear-unsynced"])},
        {"crash-at": mortal, "point": dice.choice(["task.processed", "checkpoint.stored", "log.trimmed"])},
        {"pause": node},
        {"partition": node},
        {"half-open": node},
        {"delay": node, "by": "50ms"},
        {"disk": node, "mode": dice.choice(["full", "failing"])},
        {"disk": node, "mode": "slow", "by": "50ms"},
    ]
    # On either side of the heartbeat timeout.
    return dice.choice(faults) | {"for": f"{dice.randrange(100, 800)}ms"}


def endless_changes(dice: random.Random) -> Iterator[Json]:
    while True:
        yield {"split": "sums", "tasks": dice.randrange(3, 6)}
        yield {"migrate": "sums/0", "to": dice.choice(NODES)}
        yield {"merge": "sums", "tasks": 1}
        yield {"migrate": dice.choice(["numbers", "out"]), "to": dice.choice(NODES)}
        yield {"split": "sums", "tasks": 2, "mode": "redundant"}
        yield {"merge": "sums", "tasks": 1}
        yield {"migrate": "sums", "to": dice.choice(NODES), "protocol": "rollback"}


def write_scenario(place: Scratch, seconds: int, cue: Path) -> Path:
    job = workloads.write_job(place, {
        "numbers": {"type": "cued_entries", "records_per_second": RECORDS_PER_S, "keys": KEYS,
                    "count": seconds * RECORDS_PER_S, "cue": str(cue), "node": "n2"},
        "sums": {"type": "aggregate", "input": "numbers", "key": "key", "window": {"size": "1s"},
                 "compute": {"records": "count(*)", "total": "sum(amount)"}, "node": SURVIVOR},
        "out": {"type": "file_sink", "input": "sums", "path": "sums.jsonl", "node": "n3"},
    })
    dice = random.Random(SEED)

    def timed(entries: Iterator[Json]) -> list[Json]:
        starts_ms = range(0, 1000 * seconds - EVERY_MS, EVERY_MS)
        return [{"at": f"{start + dice.randrange(EVERY_MS)}ms"} | next(entries) for start in starts_ms]

    path = place.folder / "scenario.yaml"
    path.write_text(json.dumps({"nodes": len(NODES), "job": job.name,
                                "faults": timed(random_fault(dice) for _ in itertools.count()),
                                "adaptations": timed(endless_changes(dice))}))
    return path


class Use(NamedTuple):
    """What a node holds at one moment."""

    pid: int
    memory_mib: float
    open_files: int
    disk_mb: float


def uses_of_nodes(chaos: Process) -> dict[str, Use]:
    """Of the nodes that are up."""
    found = {}
    for pid in chaos.children():
        # A node may be killed at any moment.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
            flags = dict(word.split("=", 1) for word in words if "=" in word)
            if "--name" in flags:
                found[flags["--name"]] = Use(pid, resident_mib(pid), len(os.listdir(f"/proc/{pid}/fd")),
                                             bytes_in(Path(flags["--data"])) / 1e6)
    return found


def watch(chaos: Process, cue: Path, seconds: int) -> list[dict[str, Use]]:
    """Lets the undisturbed run go flat out, and then paces and samples the other."""
    await_condition(lambda: chaos.has_ended() or "running under" in chaos.messages.read_text(),
                    "the undisturbed run to end", patience_s=PATIENCE_S)
    chaos.require_running()
    # The source must not find it half written.
    cue.with_suffix(".new").write_text(str(time.monotonic_ns()))
    cue.with_suffix(".new").rename(cue)
    end = time.monotonic() + seconds
    samples = []
    while time.monotonic() + 2 * SAMPLE_EVERY_S < end and not chaos.has_ended(SAMPLE_EVERY_S):
        samples.append(uses_of_nodes(chaos))
    return samples


def check_report(chaos: Process, seconds: int) -> tuple[int, int]:
    """Returns how many faults struck, and how many adaptations were committed."""
    if chaos.has_ended(PATIENCE_S) and chaos.output.stat().st_size:
        problems = json.loads(chaos.output.read_text())["problems"]
        require(not problems, f"chaos found: {'; '.join(problems)}")
    report = json.loads(chaos.finish())
    [output] = report["outputs"]
    require(output["records"] == seconds * KEYS, f"there are {output['records']} sums, not {seconds * KEYS}")
    struck = len(report["faults"])
    committed = sum(each.get("outcome") == "committed" for each in report["adaptations"])
    planned = len(report["adaptations"])
    require(2 * min(struck, committed) >= planned,
            f"of {planned} each, only {struck} faults struck and {committed} adaptations were committed")
    return struck, committed


def level_off(effort: Effort, _: Flink) -> Iterator[Figure]:
    with scratch() as place:
        cue = place.folder / "cue"
        scenario = write_scenario(place, effort.soak_s, cue)
        chaos = place.start("chaos", MEANDER, "chaos", "--scenario", scenario, "--plugin", LIVE_PLUGIN,
                            "--data=.", f"--timeout={PATIENCE_S}s", "--json")
        samples = watch(chaos, cue, effort.soak_s)
        struck, committed = check_report(chaos, effort.soak_s)
    lives = {sample[SURVIVOR].pid for sample in samples if SURVIVOR in sample}
    require(len(lives) == 1, f"{SURVIVOR} ran as {len(lives)} processes, not one")

    third = len(samples) // 3
    for whose, nodes in (("the node that is never killed", [SURVIVOR]), ("the other nodes", NODES[1:])):
        for name, unit, field in (("memory", "MiB", "memory_mib"), ("open files", "files", "open_files"),
                                  ("data folder", "MB", "disk_mb")):
            middle, last = (max(getattr(each[node], field) for each in part for node in nodes if node in each)
                            for part in (samples[third:-third], samples[-third:]))
            yield Figure(f"Soak, last third, peak {name} of {whose}", unit, [last],
                         peer=Peer("the middle third", middle),
                         at_most=MOST_GROWTH if effort.soak_s >= WARM_S else None)
    yield Figure("Soak, faults that struck", "faults", [struck])
    yield Figure("Soak, adaptations committed", "adaptations", [committed])
