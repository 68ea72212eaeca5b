#!/usr/bin/env python3
"""Checks that each link of the manual leads to a file and a heading, and that its tables' rows are whole."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def prose_of(page: Path) -> str:
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def faults_of(page: Path) -> Iterator[str]:
    prose = prose_of(page)
    for link in re.findall(r"\]\((?!https?:)(\S+?)\)", re.sub(r"`[^`]*`", "", prose)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield f"the link to {link} leads nowhere"
    for table in re.findall(r"(?:^\|.*\n)+", prose, re.MULTILINE):
        rows = table.splitlines()
        if len({len(re.findall(r"(?<!\\)\|", row)) for row in rows}) > 1 or "\n| ---" not in table:
            yield f"this table has uneven rows, or no heading: {rows[0]}"


if __name__ == "__main__":
    pages = [Path(name) for name in sys.argv[1:]]
    sys.exit("\n".join(f"{page}: {fault}" for page in pages for fault in faults_of(page)) or None)
