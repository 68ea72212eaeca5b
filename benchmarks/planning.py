#!/usr/bin/env python3
"""Measures how well perfgen plans launches. Run it again to resume.

`yield` counts the kernels of a seeded sample of CORPUS that give a measured row, and exits with 1 where too
few do. `short` measures launches that are short enough for bounds.py. `evenness` rebalances six kernels of
the suite, on a device that should be idle. Each prints the statistics of its data set, a folder in WORK.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

import harness

TARGET_SHARE = 0.85
FEW_LAUNCHES = ("--local-sizes", "1", "--global-sizes", "2", "--budget", "0")
EVEN_KERNELS = ("saxpy", "triad", "nearest_neighbour", "transpose", "reduce_sum", "spmv")
EVEN_PLAN = "--rebalance --local-sizes 1 --combinations 1 --data-sizes 0 --max-time 0.05 --budget 0.02"


def measure(data: Path, *arguments: str | Path) -> harness.Json:
    harness.output_of("perfgen", "run", *arguments, "--strategy", "memory,simple", "-o", data)
    print(harness.output_of("perfgen", "stats", data))
    summary: harness.Json = json.loads(harness.output_of("perfgen", "stats", data, "--json"))
    return summary


def sample(options: argparse.Namespace, count: int) -> Path:
    folder: Path = options.work / f"sample-{count}"
    folder.mkdir(parents=True, exist_ok=True)
    for file in harness.shuffled_kernels(options.corpus, 1)[:count]:
        shutil.copy(file, folder)
    return folder


def main() -> int:
    parser = harness.make_plain_parser(__doc__)
    parser.add_argument("check", choices=("yield", "short", "evenness"))
    parser.add_argument("corpus", type=Path, help="a folder of .cl files")
    parser.add_argument("work", type=Path, help="the folder for samples and data sets")
    options = parser.parse_args()

    data = options.work / options.check
    if options.check == "evenness":
        kernels = [harness.SUITE / f"{name}.cl" for name in EVEN_KERNELS]
        measure(data, *kernels, *EVEN_PLAN.split())
        return 0
    if options.check == "short":
        measure(data, sample(options, 250), *FEW_LAUNCHES, "--max-time", "0.0002")
        return 0
    summary = measure(data, sample(options, 1000), *FEW_LAUNCHES, "--max-time", "0.02")
    part, whole = summary["kernels_with_rows"], summary["kernels"]
    figure = f"With rows: {harness.share(part, whole)}"
    return 0 if harness.judge(figure, f"at least {TARGET_SHARE:.0%}", part >= TARGET_SHARE * whole) else 1


if __name__ == "__main__":
    sys.exit(main())
