#!/usr/bin/env python3
"""Scores the hybrid model's recipe on kernels with known arguments. Run it again to resume.

DATA, SOURCES and WORK are those that default_model.py was given. Its model has trained on these rows, so each
is predicted by the networks that left its family out. The families that HeCBench keeps for testing get the
built-in model. To leave a GPU out too, it trains again with no weight there.
"""

import statistics
from collections import defaultdict
from pathlib import Path

from accuracy import Predictor, errors_of, grouped, model_without, report_times, times_of
from default_model import launch_rows
from harness import Json, make_plain_parser, read_lines

TUNED_FILES = ("opencl-gemm", "tuner")


def add_held_out(rows: list[Json], model: Path, column: str, field: str = "held_out_us") -> None:
    """A model's rows are in the order of its data."""
    times = defaultdict(list)
    for row in reversed(read_lines(model / "analysed.jsonl")[1:]):
        times[row["stated_family"], row["device"], row["time_us"]].append(row[field])
    for row in rows:
        if own := times[row["family"], row["device"], row["time_us"]]:
            row[column] = own.pop()


def loss_of_choice(variants: list[Json], column: str) -> float:
    """In percent. Of variants that are predicted alike, the middle one counts."""
    least = min(row[column] for row in variants)
    chosen = statistics.median(row["time_us"] for row in variants if row[column] == least)
    return float(100 * (chosen / min(row["time_us"] for row in variants) - 1))


def report_launches(files: dict[str, list[Json]], predict: Predictor) -> None:
    rows = [row for own in files.values() for row in own]
    add_held_out(rows, predict.folder / "model", "hybrid")
    add_held_out(rows, predict.folder / "model", "analytic", "analytic_us")
    for device, own in grouped(rows, "device").items():
        add_held_out(own, model_without(device, predict.folder), "gpu_left_out")
    # What the model has no rows for are the table's test families.
    rest = [row for row in rows if "hybrid" not in row]
    for row, answer in zip(rest, predict("rest", rest), strict=True):
        row |= times_of(answer)
    for name, own in files.items():
        report_times(name, own, ("hybrid", "analytic"))
        trained = [row for row in own if "gpu_left_out" in row]
        print(f"  of training families: {errors_of(trained, 'hybrid')}; {errors_of(trained, 'gpu_left_out')}")

    spaces = grouped((row for name in TUNED_FILES for row in files[name]), "family", "device")
    for column in ("hybrid", "analytic"):
        losses = sorted(loss_of_choice(variants, column) for variants in spaces.values())
        print(f"the variant that {column} chooses is slower than the fastest by")
        print(f"  a median of {statistics.median(losses):.1f}%:", *(f"{loss:.0f}" for loss in losses))


def main() -> None:
    parser = make_plain_parser(__doc__)
    for name in ("data", "sources", "work"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    report_launches(launch_rows(options.data), Predictor(options.sources, options.work))


if __name__ == "__main__":
    main()
