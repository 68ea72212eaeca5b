#!/usr/bin/env python3
"""Times a batch of a kernel's variants against the least that measuring them would take.

That is compiling each with `clang -O2 -c`, one by one and for this CPU, and its 32 runs at the measured time.
LAUNCHES has the variants with their times, and SOURCES their files. The batch runs on one core.
"""

import json
import sys
import tempfile
from pathlib import Path

from harness import judge, make_parser, program, run, write_lines
from profiles import read_text

RUNS = 32


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("launches", type=Path)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--device", default="a100-pcie", help="(default: a100-pcie, the fastest)")
    parser.add_argument("--clang", type=program, default="clang")
    options = parser.parse_args()
    rows = [json.loads(line) for line in read_text(options.launches).splitlines()]
    rows = [row for row in rows if row["device"] == options.device]

    with tempfile.TemporaryDirectory() as folder:
        file = write_lines(Path(folder, "batch.jsonl"), rows)
        batch = run([options.binary, "--batch", file, "--source-root", options.sources, "--jobs", "1"], 3600)
        compiling = 0.0
        for row in rows:
            source = Path(folder, "kernel.cl")
            source.write_text("\n".join((options.sources / name).read_text() for name in row["source"]))
            macros = [f"-D{name}={value}" for name, value in row["defines"].items()]
            finished = run(
                [options.clang, "-O2", "-c", "-w", *macros, source, "-o", source.with_suffix(".o")], 600
            )
            if finished.status != 0 or batch.status != 0:
                sys.exit(finished.stderr + batch.stderr)
            compiling += finished.seconds
    running = RUNS * sum(row["time_us"] for row in rows) / 1e6
    print(f"{len(rows)} variants: predicted in {batch.seconds:.0f} s")
    print(f"compiled in {compiling:.0f} s, and run in {running:.0f} s")
    ratio = batch.seconds / (compiling + running)
    return 0 if judge(f"predicting / measuring: {ratio:.2f}", "below 1", ratio < 1) else 1


if __name__ == "__main__":
    sys.exit(main())
