"""Checks that the given C++ files, and their #include lines, follow the project's layout."""

import os
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

# Every folder of C++ code, from the top down. A file may include from its own folder and from later ones.
# docs/internals/architecture.md gives the job of each.
FOLDERS = """
    tests docs
    apps/cli apps/cli/commands apps/cli/console apps/chaos apps/setup apps/server apps/server/http
    apps/forms apps/client apps/examples/atmosphere apps/examples/flood
    policies
    actors/simulation/kit actors/simulation
    actors/control/node actors/control/controller actors/control/monitor actors/control/adaptation
    actors/control/store actors/control
    actors/broker/client actors/broker actors/broker/routing actors/broker/log actors/broker/overlay
    actors/broker/matching
    actors/farm
    actors/connectors/lookup actors/connectors/events actors/connectors/http actors/connectors/mqtt
    actors/connectors/file actors/connectors/formats actors/connectors
    actors/stream/source actors/stream/task actors/stream/log actors/stream/exchange
    actors/stream/checkpoint actors/stream actors/stream/job actors/stream/lineage
    actors/engine/operators/join actors/engine/operators/aggregate actors/engine/operators
    actors/engine/text actors/engine/plan actors/engine/expr actors/engine/time actors/engine/vector
    actors/replication
    actors/runtime/faults actors/runtime
    actors/runtime/net/simulated actors/runtime/net/relay actors/runtime/net
    actors/api actors/api/meander
    storage/checkpoint storage/log storage/metadata/etcd storage/metadata/raft storage/metadata
    storage/kv/rocks storage/kv storage/base/http storage/base storage/base/meander
""".split()
# The second has only the codec, which storage needs too.
INSTALLED = ["actors/api/meander", "storage/base/meander"]
# These count as one folder with all that is below them.
WHOLE_TREES = ["tests", "docs", *INSTALLED]
MOST_FILES = 40

# The only headers of ours that a tree may include, besides its own. What a built-in can do, a plug-in can:
# storage/base/http stands for a library that a plug-in would link for itself.
BUILT_INS = [*INSTALLED, "actors/engine/operators", "actors/engine/text"]
CONFINED: dict[str, list[str]] = {
    "apps/examples/atmosphere": INSTALLED,
    "apps/examples/flood": INSTALLED,
    "policies": INSTALLED,
    "actors/connectors": [*BUILT_INS, "storage/base/http"],
    "actors/engine/operators": BUILT_INS,
    "actors/engine/text": INSTALLED,
    "actors/runtime/net": ["storage/base"],
    "actors/api": INSTALLED,
}

# The starts of library headers, and the only folders of the product that may include them.
LIBRARIES = {
    "caf/": ["actors/runtime"],
    "raft.h": ["storage/metadata/raft"],
    "rocksdb/": ["storage/kv"],
}
NOT_INSTALLED = ("fmt/", "spdlog/")

# In these trees every file is a state machine without I/O, except for the actors and their helpers, which are
# listed here. A state machine includes none of those, and no library that does I/O.
PROTOCOLS = ["actors/control", "actors/broker", "actors/farm", "actors/stream", "actors/replication"]
NOT_PROTOCOLS = ["actors/broker/matching"]
DOES_IO = {
    "actors/control/node": "*",
    "actors/control/controller": "controller controller_* elector job_store",
    "actors/control/monitor": "monitor policy_actor supervisor",
    "actors/control/store": "replicated_store store_replica",
    "actors/broker/client": "*",
    "actors/broker": "broker_actors io_tasks",
    "actors/farm": "worker_actor",
    "actors/stream/source": "scanned_source source_reader source_task time_scan",
    "actors/stream/task": "input_check operation_task task_actor task_meter",
    "actors/stream/log": "log_replica",
    "actors/stream/exchange": "message_log publisher",
    "actors/stream/checkpoint": "checkpoint_replica",
    "actors/stream": "disk_actor helper_actor node_services task_setup",
    "actors/runtime": "actor actor_host elastic_pool fused_stage guarded_call machine_gauge message_router "
                      "pool_policy restarter",
}
IO_LIBRARIES = ("filesystem", "fstream", "iostream", "mutex", "sys/", "thread", "unistd.h")

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def is_under(path: Path, trees: list[str]) -> bool:
    return any(map(path.is_relative_to, trees))


def folder_of(path: Path) -> str:
    return next((tree for tree in WHOLE_TREES if path.is_relative_to(tree)), str(path.parent))


def does_io(path: Path) -> bool:
    return any(fnmatch(path.stem, pattern) for pattern in DOES_IO.get(str(path.parent), "").split())


def is_state_machine(path: Path) -> bool:
    return is_under(path, PROTOCOLS) and not is_under(path, NOT_PROTOCOLS) and not does_io(path)


def project_header(source: Path, name: str) -> Path | None:
    bases = [source.parent, Path(), *(Path(folder).parent for folder in INSTALLED)]
    candidates = (Path(os.path.normpath(base / name)) for base in bases)
    return next((path for path in candidates if path.is_file()), None)


def objection_to_library(source: Path, name: str) -> str | None:
    for start, folders in LIBRARIES.items():
        if name.startswith(start) and not is_under(source, [*folders, "tests"]):
            return f"only {' and '.join(folders)} may include <{name}>"
    if is_under(source, INSTALLED) and name.startswith(NOT_INSTALLED):
        return f"an installed header must not include <{name}>"
    if is_state_machine(source) and name.startswith(IO_LIBRARIES):
        return f"a state machine does no I/O, so it must not include <{name}>"
    return None


def objection_to_header(source: Path, header: Path) -> str | None:
    for tree, others in CONFINED.items():
        allowed = [tree, *others]
        if source.is_relative_to(tree) and not is_under(header, allowed):
            return f"{tree} may include only from {', '.join(allowed)}, not {header}"
    if folder_of(header) not in FOLDERS[FOLDERS.index(folder_of(source)):]:
        return f"{header} is not below {folder_of(source)}"
    if is_state_machine(source) and does_io(header):
        return f"a state machine does no I/O, so it must not include {header}"
    return None


def findings(source: Path) -> Iterator[str]:
    if folder_of(source) not in FOLDERS:
        yield f"{source}: .ci/layout.py does not know this folder"
        return
    for number, line in enumerate(source.read_text().splitlines(), start=1):
        if include := INCLUDE.match(line):
            name = include[1]
            header = project_header(source, name)
            cause = objection_to_header(source, header) if header else objection_to_library(source, name)
            if cause:
                yield f"{source}:{number}: {cause}"


def crowded(folders: set[Path]) -> Iterator[str]:
    for folder in sorted(folders):
        if sum(entry.is_file() for entry in folder.iterdir()) > MOST_FILES:
            yield f"{folder}: more than {MOST_FILES} files; split it by topic"


if __name__ == "__main__":
    sources = [Path(name) for name in sys.argv[1:]]
    found = [finding for source in sources for finding in findings(source)]
    sys.exit("\n".join([*found, *crowded({source.parent for source in sources})]) or None)
