"""Checks that the #include lines of the given C++ files follow the project's layout."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the top down. A file may include from its own layer and from those below it.
LAYERS = [
    ["tests", "docs"],
    ["apps"],
    ["policies"],
    ["actors/simulation"],
    ["actors/broker", "actors/control", "actors/faults", "actors/monitoring", "actors/parmod",
     "actors/runtime", "actors/store", "actors/stream"],
    ["actors/net"],
    ["actors/protocol"],
    ["actors/data"],
    ["actors/api"],
    ["storage"],
    ["storage/base"],
]
DEPTHS = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}

INSTALLED = "actors/api/meander"
# What a built-in can do, a user's plug-in can: these see their own files and the installed headers.
INSTALLED_HEADERS_ONLY = [INSTALLED, "apps/atmosphere", "apps/components", "apps/flood", "policies"]
# These stand for libraries, which a plug-in would link for itself, and know nothing of the runtime.
LIBRARY_WRAPPERS = {"apps/components": ["storage/base/http"]}

# The starts of library headers that a folder must not include.
FRAMEWORKS = ("caf/", "raft.h", "rocksdb/")
BANNED = {
    "actors": ("raft.h", "rocksdb/"),
    "actors/api": FRAMEWORKS,
    INSTALLED: ("fmt/", "spdlog/"),
    "actors/data": FRAMEWORKS,
    "actors/protocol": (*FRAMEWORKS, "filesystem", "fstream", "iostream", "sys/", "thread", "unistd.h"),
    "actors/broker/protocol": ("filesystem", "fstream", "iostream", "mutex", "sys/", "thread", "unistd.h"),
    "apps": FRAMEWORKS,
    "policies": FRAMEWORKS,
    "storage": ("caf/",),
    "storage/base": FRAMEWORKS,
}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def depth_of(path: Path) -> int | None:
    return next((DEPTHS[str(folder)] for folder in path.parents if str(folder) in DEPTHS), None)


def project_header(source: Path, name: str) -> Path | None:
    candidates = (Path(os.path.normpath(base / name)) for base in (source.parent, Path(), Path("actors/api")))
    return next((path for path in candidates if path.is_file()), None)


def objection(source: Path, name: str) -> str | None:
    header = project_header(source, name)
    if header is None:
        for folder, banned in BANNED.items():
            if source.is_relative_to(folder) and name.startswith(banned):
                return f"{folder} must not include <{name}>"
        return None
    for folder in INSTALLED_HEADERS_ONLY:
        allowed = [folder, INSTALLED, *LIBRARY_WRAPPERS.get(folder, [])]
        if source.is_relative_to(folder) and not any(map(header.is_relative_to, allowed)):
            return f"{folder} may use only the installed headers, not {header}"
    if (depth_of(header) or 0) < (depth_of(source) or 0):
        return f"{header} belongs to a higher layer"
    return None


def findings(source: Path) -> Iterator[str]:
    if depth_of(source) is None:
        yield f"{source}: this folder is in no layer"
    for number, line in enumerate(source.read_text().splitlines(), start=1):
        if (include := INCLUDE.match(line)) and (cause := objection(source, include[1])):
            yield f"{source}:{number}: {cause}"


if __name__ == "__main__":
    sys.exit("\n".join(finding for name in sys.argv[1:] for finding in findings(Path(name))) or None)
