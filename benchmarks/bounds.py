#!/usr/bin/env python3
"""Checks with Oclgrind that a data set's launches stay within their buffers.

Each kernel's measured rows are run again on Oclgrind, as the plain kernel and with the rows' own buffer sizes
and data, until enough kernels have run. Oclgrind interprets every work-item, so make the data set with
`planning.py short`. Kernels that Oclgrind cannot build or finish are counted by reason. Exits with 1
where it finds an access out of bounds.
"""

import argparse
import re
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import harness
import stored
from harness import Json

OUT_OF_BOUNDS = re.compile(r"^(Invalid (?:read|write) of size.*|Index .* exceeds static array size.*)", re.M)
# Oclgrind's device is smaller than the one that was planned for.
LIMITS = (
    "--global-mem-size",
    "2000000000",
    "--local-mem-size",
    "4000000",
    "--constant-mem-size",
    "2000000000",
)
SECONDS = 60


def replay(options: argparse.Namespace, kernel: Json, rows: list[Json]) -> str | list[str]:
    """The accesses out of bounds, or else why there is no verdict."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "dataset.json").write_text('{"format": "perfcast data set", "format_version": 1}')
        if (options.dataset / "data").exists():
            shutil.copytree(options.dataset / "data", folder / "data")
        harness.write_lines(folder / "kernels.jsonl", [stored.unchecked(kernel)])
        fields = ("id", "kernel_id", "global", "local", "args", "strategy")
        harness.write_lines(folder / "plan.jsonl", [{key: row[key] for key in fields} for row in rows])
        measure = [
            stored.worker_of(options.perfgen),
            "measure",
            name,
            "--device",
            "oclgrind",
            "--budget",
            "0",
        ]
        finished = harness.run([options.oclgrind, *LIMITS, *measure, "--timeout", "0"], SECONDS)
        if errors := OUT_OF_BOUNDS.findall(finished.stderr):
            return errors
        if finished.timed_out:
            return f"Oclgrind takes over {SECONDS} s"
        if "OCLGRIND FATAL ERROR" in finished.stderr or not (folder / "rows.jsonl").exists():
            return "Oclgrind cannot run it"
        skips = [row["skip"]["reason"] for row in harness.read_lines(folder / "rows.jsonl") if "skip" in row]
    return f"on Oclgrind: {skips[0]}" if skips else []


def main() -> int:
    parser = harness.make_plain_parser(__doc__)
    parser.add_argument("dataset", type=Path, help="a folder that perfgen wrote")
    stored.add_perfgen_option(parser)
    parser.add_argument("--oclgrind", type=harness.program, default="oclgrind")
    parser.add_argument("--count", type=harness.positive, default=200, help="of kernels (default: 200)")
    options = parser.parse_args()

    rows: defaultdict[str, list[Json]] = defaultdict(list)
    for row in harness.read_lines(options.dataset / "rows.jsonl"):
        if "time_us" in row:
            rows[row["kernel_id"]].append(row)
    exclusions: Counter[str] = Counter()
    checked = launches = faulty = 0
    for kernel in harness.read_lines(options.dataset / "kernels.jsonl"):
        if checked == options.count or not rows[kernel["id"]]:
            continue
        verdict = replay(options, kernel, rows[kernel["id"]])
        if isinstance(verdict, str):
            exclusions[verdict] += 1
            continue
        checked += 1
        launches += len(rows[kernel["id"]])
        if verdict:
            faulty += 1
            print(kernel["source"], verdict[0], sep="\n    ", flush=True)
    harness.print_tally("Excluded", exclusions)
    figure = f"\nKernels with an access out of bounds: {faulty} of {checked}, in {launches} launches"
    return (
        0
        if harness.judge(figure, f"none of {options.count}", faulty == 0 and checked == options.count)
        else 1
    )


if __name__ == "__main__":
    sys.exit(main())
