"""Checks that the given files' Markdown links, and the pages of the manual that they name, lead somewhere."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`\n]*`")
HEADING = re.compile(r"^#+ +(.+)", re.MULTILINE)
RELATIVE_LINK = re.compile(r"\]\((?![a-z]+:)([^)\s]+)\)")
NAMED_PAGE = re.compile(r"(?<![\w-])docs/[\w/-]+\.(?:md|png|svg)\b")


def prose(page: Path) -> str:
    """The page without its blocks of code, on the same lines."""
    return FENCED.sub(lambda block: "\n" * block[0].count("\n"), page.read_text(encoding="utf-8"))


def anchors(page: Path) -> Iterator[str]:
    """As GitHub makes them from headings."""
    seen: Counter[str] = Counter()
    for heading in HEADING.findall(prose(page)):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def leads_somewhere(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or (target.suffix == ".md" and anchor in anchors(target)))


def dead_ends(file: Path) -> set[tuple[int, str]]:
    lines = file.read_text(encoding="utf-8", errors="replace").split("\n")
    found = {(number, path) for number, line in enumerate(lines, 1)
             for path in NAMED_PAGE.findall(line) if not Path(path).exists()}
    if file.suffix == ".md":
        found |= {(number, link) for number, line in enumerate(prose(file).split("\n"), 1)
                  for link in RELATIVE_LINK.findall(CODE.sub("", line)) if not leads_somewhere(file, link)}
    return found


def main() -> int:
    problems = [f"{name}:{number}: there is no {target}"
                for name in sys.argv[1:] for number, target in sorted(dead_ends(Path(name)))]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
