"""Runs clang-tidy on the project's translation units, except those that passed before as they are now.

A pass is remembered outside the checkout, under a digest of clang-tidy's version, its configuration, the
file and its flags. The record lists every header that was read, with its digest. Nothing in either names
the checkout's folder, so all checkouts share the cache.
"""

import argparse
import concurrent.futures
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "meander" / "clang-tidy"
KEEP_SECONDS = 30 * 24 * 3600

# -H lists the headers that are read. The others let clang take g++'s command line.
EXTRA_FLAGS = ["-H", "-Wno-unknown-warning-option", "-Qunused-arguments"]
HEADER_LINE = re.compile(r"\.+ (.+)")
NOISE_LINE = re.compile(r"\d+ warnings? generated\.")


@dataclass
class Unit:
    path: Path
    flags: list[str]


def portable(text: object) -> str:
    return str(text).replace(str(ROOT), ".")


@functools.cache
def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "none"


def read_units(build: Path) -> dict[Path, Unit]:
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"]).resolve()
        if path.is_relative_to(ROOT):
            words = shlex.split(entry["command"])
            units[path] = Unit(path, [flag for flag in words[1:words.index("-o")] if flag != "-Werror"])
    return units


def unit_of(source: Path, units: dict[Path, Unit]) -> Path | None:
    """The unit that is the file, or that includes it."""
    return next((path for path in units
                 if source == path or f'"{os.path.relpath(source, path.parent)}"' in path.read_text()), None)


def record_path(unit: Unit, version: str) -> Path:
    configs = [folder / ".clang-tidy" for folder in unit.path.parents if folder.is_relative_to(ROOT)]
    digests = [file_digest(path) for path in (Path(__file__), unit.path, *configs)]
    key = [version, portable(unit.path), *map(portable, unit.flags), *digests]
    return CACHE / hashlib.sha256(json.dumps(key).encode()).hexdigest()


def passed_before(record: Path) -> bool:
    try:
        headers = json.loads(record.read_text())
        record.touch()
    except (OSError, ValueError):
        return False
    return all(file_digest(ROOT / header) == digest for header, digest in headers.items())


def check(unit: Unit, record: Path) -> str:
    """Returns the findings, and records the pass if there are none."""
    run = subprocess.run(["clang-tidy", "--quiet", unit.path, "--", *unit.flags, *EXTRA_FLAGS],
                         capture_output=True, text=True, errors="replace")
    headers = {}
    messages = []
    for line in run.stderr.splitlines():
        if included := HEADER_LINE.fullmatch(line):
            header = Path(included[1]).resolve()
            headers[portable(header)] = file_digest(header)
        elif not NOISE_LINE.fullmatch(line):
            messages.append(line)
    if run.returncode != 0:
        return "\n".join([run.stdout, *messages, f"{portable(unit.path)}: exit status {run.returncode}"])
    record.write_text(json.dumps(headers))
    return ""


def forget_unused_records() -> None:
    for record in CACHE.iterdir():
        if record.stat().st_mtime < time.time() - KEEP_SECONDS:
            record.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("files", type=Path, nargs="*", help="default: all")
    arguments = parser.parse_args()

    units = read_units(arguments.build.resolve())
    chosen = sorted({unit_of(path.resolve(), units) or parser.error(f"the build does not compile {path}")
                     for path in arguments.files} or units)

    # Only the first line: the rest describes the processor.
    version = subprocess.check_output(["clang-tidy", "--version"], text=True).splitlines()[0]
    CACHE.mkdir(parents=True, exist_ok=True)
    records = {path: record_path(units[path], version) for path in chosen}
    changed = [path for path in chosen if not passed_before(records[path])]
    print(f"clang-tidy: checking {len(changed)} of {len(chosen)} units; the rest passed before", flush=True)

    failed = False
    with concurrent.futures.ThreadPoolExecutor(arguments.jobs) as pool:
        for findings in pool.map(lambda path: check(units[path], records[path]), changed):
            if findings:
                print(findings, flush=True)
                failed = True
    forget_unused_records()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
