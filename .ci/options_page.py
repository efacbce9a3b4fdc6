"""Writes the manual's page of options from what `meander types --json` says, or checks that it is current."""

import argparse
import difflib
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

PAGE = Path(__file__).resolve().parent.parent / "docs/reference/options.md"
INTRODUCTION = """\
# Options of each type

<!-- Written by `./dev docs`. To change a line, change that type's help in the source. -->

`meander types` prints the same. Every component also takes the options of [the job file](job-file.md),
and every policy [those of all policies](../guide/policies.md).
"""
# Fewer options than this are easier to read again than to look up.
FEWEST_SHARED = 3

Type = dict[str, Any]


class Option(NamedTuple):
    name: str
    meaning: str


def options_of(entry: Type) -> list[Option]:
    return [Option(**option) for option in entry["options"]]


def escaped(text: str) -> str:
    """Help is plain text, in which only backticks mean what they do in Markdown."""
    return "".join("\\" + letter if letter in "\\*<" else letter for letter in text)


def names(words: list[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def sections(types: list[Type]) -> Iterator[str]:
    """A run of options that several types share is explained under the first of them."""
    first_with: dict[Option, str] = {}
    for entry in types:
        earlier: dict[str, list[Option]] = defaultdict(list)
        for option in options_of(entry):
            earlier[first_with.setdefault(option, entry["name"])].append(option)
        shared = {name: options for name, options in earlier.items()
                  if name != entry["name"] and len(options) >= FEWEST_SHARED}
        lines = [f"- `{option.name}`: {escaped(option.meaning)}"
                 for option in options_of(entry) if first_with[option] not in shared]
        lines += [f"- {names([option.name for option in options])}: as for [`{name}`](#{name})"
                  for name, options in shared.items()]
        summary = escaped(entry["summary"][:1].upper() + entry["summary"][1:]).rstrip(".")
        plugin = f" Needs `plugins: [{entry['plugin']}]`." if "plugin" in entry else ""
        yield f"### {entry['name']}\n\n{summary}.{plugin}\n"
        if lines:
            yield "\n".join(lines) + "\n"


def page(program: Path) -> str:
    types = json.loads(subprocess.check_output([program, "types", "--json"]))
    components = sorted(types["components"], key=lambda entry: entry.get("plugin", ""))
    return "\n".join([INTRODUCTION, "## Components\n", *sections(components),
                      "## Policies\n", *sections(types["policies"])])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the meander program")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the page is stale")
    arguments = parser.parse_args()
    wanted = page(arguments.program)
    if not arguments.check:
        PAGE.write_text(wanted, encoding="utf-8")
        return 0
    found = PAGE.read_text(encoding="utf-8")
    if found == wanted:
        return 0
    sys.stderr.writelines(difflib.unified_diff(found.splitlines(True), wanted.splitlines(True), n=0))
    print(f"{PAGE} is stale: run ./dev docs", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
