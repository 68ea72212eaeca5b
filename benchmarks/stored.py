"""What the benchmarks of perfgen share: running it, and reading what it wrote."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import harness
from harness import Json


def add_perfgen_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--perfgen",
        type=harness.program,
        default=str(harness.ROOT / "build" / "bin" / "perfgen"),
        help="with perfgen-worker beside it (default: build/bin/perfgen)",
    )


def worker_of(perfgen: str) -> str:
    return str(Path(perfgen).with_name("perfgen-worker"))


def succeed(command: Sequence[str | Path]) -> harness.Finished:
    finished = harness.run(command, timeout=24 * 3600)
    if finished.status != 0:
        sys.exit(f"{' '.join(map(str, command))} failed with status {finished.status}\n{finished.stderr}")
    return finished


def unchecked(kernel: Json) -> Json:
    """A stored kernel that a worker runs as it is, without first running its instrumented form."""
    return {**kernel, "checker": "", "needs_check": False}
