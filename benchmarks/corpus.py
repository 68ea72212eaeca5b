#!/usr/bin/env python3
"""Measures how much of a corpus perfpredict handles when given only the file, how fast, and in what memory.

Each file gets a process of its own, `perfpredict FILE --json`, timed from spawn to exit. Times cover refused
files too. Memory is the larger resident set of that process and its worker, from wait4. Linux starts a
child's figure at its parent's, so the figure for `true` is printed beside it as the floor of the method.
More than one job shortens the run but disturbs the times. Exits with 1 where a target is missed.
"""

import math
import re
import statistics
import sys
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import harness

FAILURES = ("internal_error", "limit_exceeded", "crash", "hang")
HANG_SECONDS = 90  # three times perfpredict's own limit
LISTED = 10


@dataclass(frozen=True, slots=True)
class Outcome:
    file: Path
    seconds: float
    megabytes: float
    code: str  # empty for a prediction
    message: str


def measure(binary: str, file: Path) -> Outcome:
    finished = harness.run([binary, file, "--json"], HANG_SECONDS)
    error = harness.answer_of(finished).get("error", {"code": "", "message": ""})
    message = error["message"].replace(str(file), "FILE").partition("\n")[0]
    return Outcome(file, finished.seconds, finished.peak_bytes / 1e6, error["code"], message)


def cause_of(message: str) -> str:
    """Drops what is particular to one file: positions, names, numbers and advice."""
    cause = re.sub(r"^FILE[:\d]* ", "", message).partition("; ")[0]
    cause = re.sub(r" \([^)]*\)?", "", re.sub(r"'[^']*'", "'...'", cause))
    return re.sub(r"\b\d[\d.]*( [KMGT]iB)?", "N", cause)[:100]


def report_coverage(outcomes: list[Outcome]) -> bool:
    refused = [outcome for outcome in outcomes if outcome.code]
    failed = [outcome for outcome in refused if outcome.code in FAILURES]
    harness.print_tally("Refusals by code", Counter(outcome.code for outcome in refused))
    harness.print_tally("Refusals by cause", Counter(f"{o.code}: {cause_of(o.message)}" for o in refused))
    print()
    for outcome in failed:
        print(f"{outcome.file.name}  {outcome.code}: {outcome.message}")
    predicted = len(outcomes) - len(refused)
    enough = harness.judge(
        f"Predicted: {harness.share(predicted, len(outcomes))}",
        "at least 97%",
        predicted >= 0.97 * len(outcomes),
    )
    return harness.judge(f"Crashes and time-outs: {len(failed)}", "none", not failed) and enough


def report_time(outcomes: list[Outcome]) -> bool:
    ranked = sorted(outcomes, key=lambda outcome: outcome.seconds)
    print("\nSlowest files:")
    for outcome in reversed(ranked[-LISTED:]):
        print(f"{outcome.seconds * 1e3:9.1f} ms {outcome.megabytes:6.0f} MB  {outcome.file.name}")
    median = statistics.median(outcome.seconds for outcome in ranked)
    tail = ranked[math.ceil(0.99 * len(ranked)) - 1].seconds
    print(
        f"\nWall time: median {median * 1e3:.1f} ms, 99th percentile {tail * 1e3:.1f} ms, "
        f"largest {ranked[-1].seconds * 1e3:.1f} ms"
    )
    return harness.judge(f"99th percentile / median: {tail / median:.1f}", "at most 20", tail <= 20 * median)


def report_memory(outcomes: list[Outcome]) -> bool:
    largest = max(outcomes, key=lambda outcome: outcome.megabytes)
    floor = harness.run([harness.program("true")], HANG_SECONDS).peak_bytes / 1e6
    note = "" if largest.megabytes > floor else ", so the peak is only an upper bound"
    print(f"\nMost memory: {largest.file.name}\nFloor from this script's own memory: {floor:.0f} MB{note}")
    return harness.judge(f"Peak RSS: {largest.megabytes:.0f} MB", "under 500 MB", largest.megabytes < 500)


def main() -> int:
    parser = harness.make_corpus_parser(__doc__)
    parser.add_argument("--sample", type=harness.positive, metavar="N", help="files to run (default: all)")
    options = parser.parse_args()
    files = harness.shuffled_kernels(options.corpus, options.seed)[: options.sample]
    print(f"{len(files)} files, seed {options.seed}, {options.jobs} at a time", flush=True)
    outcomes = list(harness.map_in_order(partial(measure, options.binary), files, options.jobs))
    verdicts = [report(outcomes) for report in (report_coverage, report_time, report_memory)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
