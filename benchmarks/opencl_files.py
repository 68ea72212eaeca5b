#!/usr/bin/env python3
"""Measures how perfpredict does on projects' OpenCL files as they stand, and how near its defaults come.

Each of PROJECTS is a folder, of which a seeded sample of files is given to perfpredict with nothing else. A
file needs its host's macros where plain Clang cannot compile it either. It is answered where all its
kernels are.

--captures names files that `perfpredict --save-launches` wrote. Each kernel's heaviest launch is predicted
again without its arguments, with and without its sizes. Times are for one work-item, less the launch's own.
"""

import json
import math
import random
import re
import statistics
import subprocess
from collections import Counter
from pathlib import Path

from harness import Json, make_parser, positive, program, read_lines, share

SUFFIXES = (".cl", ".opencl")
CHOSEN = ("global", "local", "offset", "args", "device_memory", "cache")
TOLERANCE = 3
FILLING_ITEMS = 2**17


def compiles_alone(file: Path) -> bool:
    text = re.sub(rb'(?m)^(R"\(|\)")', b"", file.read_bytes())
    command = [
        program("clang"),
        "-x",
        "cl",
        "-target",
        "spir64",
        "-fsyntax-only",
        "-w",
        f"-I{file.parent}",
        "-",
    ]
    return any(
        subprocess.run([*command, f"-cl-std={version}"], input=text, capture_output=True).returncode == 0
        for version in ("CL1.2", "CL2.0")
    )


def answers_of(binary: str, *arguments: str | Path, batch: list[Json] | None = None) -> list[Json]:
    lines = "".join(json.dumps(record) + "\n" for record in batch or [])
    reply = subprocess.run(
        [binary, *arguments], input=lines, capture_output=True, text=True, errors="replace"
    )
    return [json.loads(line) for line in reply.stdout.splitlines()]


def outcome_of(binary: str, file: Path) -> str:
    errors = [line["error"] for line in answers_of(binary, file, "--json") if "error" in line]
    if not errors:
        return "answered"
    if "defines no kernel" in errors[0]["message"]:
        return "without a kernel"
    if not compiles_alone(file):
        return "needing macros"
    print(f"  {file}: {errors[0]['message'].splitlines()[0][:200]}", flush=True)
    return "refused"


def report_files(binary: str, projects: list[Path], most: int) -> None:
    total: Counter[str] = Counter()
    for project in projects:
        files = sorted(file for file in project.rglob("*") if file.suffix in SUFFIXES)
        sample = random.Random(0).sample(files, min(most, len(files)))
        counts = Counter(outcome_of(binary, file) for file in sample)
        print(f"{project.name}: {dict(counts)}", flush=True)
        total += counts
    print(f"{total.total()} files: {dict(total)}")
    answered = share(total["answered"], total["answered"] + total["refused"])
    print(f"answered, of those that need no macro: {answered}")


def time_each(answer: Json) -> float:
    """A launch too small to outweigh its own start counts as a twentieth of that."""
    start = answer["terms_us"]["launch_overhead"]
    return float(max(answer["time_us"] - start, start / 20) / math.prod(answer["global"]))


def heaviest_launches(binary: str, file: Path) -> list[tuple[Json, Json]]:
    """One for each kernel's name, so that a tuner's variants count once."""
    heaviest: dict[str, tuple[Json, Json]] = {}
    for record, answer in zip(read_lines(file), answers_of(binary, "--batch", file), strict=True):
        if "error" in answer or "uncertain" in record:
            continue
        if record["kernel"] not in heaviest or answer["time_us"] > heaviest[record["kernel"]][1]["time_us"]:
            heaviest[record["kernel"]] = record, answer
    return list(heaviest.values())


def report_defaults(binary: str, captures: list[Path], is_verbose: bool) -> None:
    launches = [launch for file in captures for launch in heaviest_launches(binary, file)]
    for title, kept in (("nothing given", ()), ("the sizes given", ("global", "local", "offset"))):
        batch = [
            {field: value for field, value in record.items() if field in kept or field not in CHOSEN}
            for record, _ in launches
        ]
        factors = []
        for (record, true), chosen in zip(
            launches, answers_of(binary, "--batch", "-", batch=batch), strict=True
        ):
            ratio = time_each(chosen) / time_each(true) if "error" not in chosen else float("inf")
            factors.append(max(ratio, 1 / ratio))
            if is_verbose and factors[-1] > TOLERANCE:
                print(
                    f"  {record['kernel']} {true['global']}: {ratio:.3g} with {chosen.get('assumed_values')}"
                )
        large = [
            factor
            for factor, (_, true) in zip(factors, launches, strict=True)
            if math.prod(true["global"]) >= FILLING_ITEMS
        ]
        for which, own in (("all launches", factors), ("those that fill a GPU", large)):
            near = share(sum(factor <= TOLERANCE for factor in own), len(own))
            print(f"with {title}, {which}: {near} within {TOLERANCE}x; median {statistics.median(own):.2f}x")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("projects", type=Path, nargs="*")
    parser.add_argument("--files", type=positive, default=30, help="of each project (default: 30)")
    parser.add_argument("--captures", type=Path, nargs="+", default=[])
    parser.add_argument("--verbose", action="store_true", help="list the defaults that are far off")
    options = parser.parse_args()
    if options.projects:
        report_files(options.binary, options.projects, options.files)
    if options.captures:
        report_defaults(options.binary, options.captures, options.verbose)


if __name__ == "__main__":
    main()
