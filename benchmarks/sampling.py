#!/usr/bin/env python3
"""Checks that perfpredict's sampled counts are within 2% of those that it finds with --exhaustive.

Each kernel of a seeded sample keeps the dimensions and the local size that perfpredict chooses for it, and is
launched with 400, 100x4 or 100x2x2 work-groups: small enough to run whole, and beyond the 64 groups along a
dimension that the sampler would run whole anyway. Arguments are left to perfpredict, which chooses the same
ones in both runs. A kernel agrees if every count under `work` is within 2%.

A kernel is excluded if it has no exhaustive result or does no counted work. Disagreements are listed as they
are found, with the exhaustive count as the expected one. Exits with 1 where the target is missed.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import harness

GROUPS = {1: (400,), 2: (100, 4), 3: (100, 2, 2)}
TOLERANCE = 0.02


def compare(options: argparse.Namespace, file: Path) -> harness.Comparison:
    chosen = harness.predict(options.binary, [file])
    local = harness.require_prediction(chosen, "perfpredict refuses the file")["local"]
    launch = ["--grid", harness.sizes(GROUPS[len(local)]), "--local", harness.sizes(local)]

    whole = harness.predict(options.binary, [file, *launch, "--exhaustive"], options.timeout)
    if "no answer after" in whole.get("error", {}).get("message", ""):
        raise harness.ExcludedError(f"the exhaustive run takes over {options.timeout} s")
    work = harness.require_prediction(whole, "the exhaustive run is refused")["work"]
    if not any(work.values()):
        raise harness.ExcludedError("the exhaustive run counts no work")
    sampled = harness.predict(options.binary, [file, *launch])
    return harness.compare_counts(file, " ".join(launch), work, sampled, TOLERANCE)


def main() -> int:
    parser = harness.make_corpus_parser(__doc__)
    parser.add_argument("--count", type=harness.positive, default=500, help="to compare (default: 500)")
    parser.add_argument(
        "--timeout", type=harness.positive, default=20, help="seconds for an exhaustive run (default: 20)"
    )
    options = parser.parse_args()
    print(f"Sampled against exhaustive, within {TOLERANCE:.0%}, seed {options.seed}", flush=True)
    return 0 if harness.compare_sample(partial(compare, options), options, target=0.95) else 1


if __name__ == "__main__":
    sys.exit(main())
