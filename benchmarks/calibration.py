#!/usr/bin/env python3
"""Calibrates the OpenCL device here, and compares the analytic estimate with its times.

Each of two sets has the second and third launch of every fourth file in datasets/kernels. A CPU's issue rate
and sector size were chosen on the first set, and the second is held out. The device should be idle. Run it
again to resume.
"""

import json
import statistics
import sys
from pathlib import Path

import harness
from harness import SUITE, read_lines, write_lines

FIRST_FILES = ("adam", "asian_option")


def report(first: str, profile: Path) -> None:
    files = sorted(SUITE.glob("*.jsonl"))
    chosen = files[files.index(SUITE / f"{first}.jsonl") :: 4]
    data = profile.parent / first
    launches = [launch for file in chosen for launch in read_lines(file)[1:3]]
    records = write_lines(data.with_suffix(".jsonl"), launches)
    harness.output_of("perfgen", "run", records, "--source-root", SUITE, "-o", data)

    rows = [json.loads(line) for line in harness.output_of("perfgen", "export", data).splitlines()]
    batch = write_lines(data.with_suffix(".rows.jsonl"), [row | {"device": str(profile)} for row in rows])
    answers = harness.output_of("perfpredict", "--batch", batch, "--model", "analytic").splitlines()
    measured = [row["time_us"] for row in rows]
    predicted = [json.loads(answer)["time_us"] for answer in answers]
    factors = [max(ours / real, real / ours) for ours, real in zip(predicted, measured, strict=True)]
    print(f"from {first}: {len(rows)} of {len(launches)} launches")
    print(f"  times from {min(measured):.0f} to {max(measured):.0f} µs")
    print(f"  median error {statistics.median(factors):.2f}x, and worst {max(factors):.1f}x")
    print(f"  within 2x: {sum(factor <= 2 for factor in factors)}")
    print(f"  rank correlation {statistics.correlation(predicted, measured, method='ranked'):.2f}")


def main() -> int:
    parser = harness.make_plain_parser(__doc__)
    parser.add_argument("work", type=Path, help="the folder for the profile and the data sets")
    work = parser.parse_args().work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    profile = work / "device.json"
    if not profile.exists():
        harness.output_of("perfgen", "calibrate", "-o", profile)
    for first in FIRST_FILES:
        report(first, profile)
    return 0


if __name__ == "__main__":
    sys.exit(main())
