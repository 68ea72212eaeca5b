#!/usr/bin/env python3
"""Checks the bytes that perfpredict's emulator loads and stores against Oclgrind's --inst-counts.

Each kernel of a seeded sample is launched with two work-groups along each dimension, in the local size that
perfpredict chooses. Both sides get the same scalars (perfpredict's choice for that launch, with loop lengths
capped) and the same bytes in every buffer (seeded random numbers, so that branches go both ways). Both build
with -cl-opt-disable, which makes the counts independent of their LLVM versions, and perfpredict runs with
--exhaustive; sampling.py checks its sampling. A kernel agrees if its global, constant and local bytes, loaded
and stored, are all exactly equal.

Kernels are excluded, and counted by reason, before perfpredict's counts are taken. Disagreements are listed
as they are found, with Oclgrind's count as the expected one. Exits with 1 where the target is missed.
"""

import argparse
import json
import random
import re
import shutil
import struct
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import harness
from harness import ExcludedError, Json
from oclgrind_counts import SPACES, read_traffic

FORMATS = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"}
FORMATS |= {"long": "q", "ulong": "Q", "half": "e", "float": "f", "double": "d"}
LONGEST_LOOP = 24
LOCAL_BYTES = 96 << 10  # shared among the `local` parameters
SPARE_BYTES = 16 << 10  # beyond what perfpredict saw touched, since our data leads elsewhere than its own
LARGEST_BUFFER = 4 << 20
PERIOD = 4099  # of the random data; a prime, so that rows differ


@dataclass(frozen=True)
class Parameter:
    name: str
    space: str  # "private" for a value
    format: str  # of the struct module; empty for a record
    lanes: int


@dataclass(frozen=True)
class Argument:
    """One value in the notations of both sides."""

    for_perfpredict: object
    for_oclgrind: str


def describe_parameter(name: str, space: str, type_name: str) -> Parameter:
    if re.match(r"image\dd|sampler_t", type_name):
        raise ExcludedError("takes an image or a sampler, whose data cannot be given to both")
    match = re.fullmatch(r"(\w+)(?: __attribute__\(\(ext_vector_type\((\d+)\)\)\))?\*?", type_name)
    if match and match[1] in FORMATS:
        return Parameter(name, SPACES.get(space, "private"), FORMATS[match[1]], int(match[2] or 1))
    if space not in SPACES:
        raise ExcludedError("takes a struct or an enum by value")
    return Parameter(name, SPACES[space], "", 1)


def read_parameters(clang: str, file: Path, kernel: str) -> list[Parameter]:
    """Reads them from Clang's metadata, where typedefs are resolved."""
    flags = ["-target", "spir64", "-cl-std=CL1.2", "-cl-kernel-arg-info", "-O0", "-w", "-S", "-emit-llvm"]
    module = harness.run([clang, *flags, file, "-o", "-"], timeout=60).stdout
    definition = re.search(rf"^define .*spir_kernel .*@{re.escape(kernel)}\(.*", module, re.MULTILINE)
    if definition is None:
        raise ExcludedError("is not plain OpenCL C 1.2")
    nodes = dict(re.findall(r"^(!\d+) = !\{(.*)\}$", module, re.MULTILINE))
    attached = dict(re.findall(r"!kernel_arg_(\w+) (!\d+)", definition[0]))
    names, types = (re.findall(r'"([^"]*)"', nodes[attached[key]]) for key in ("name", "base_type"))
    spaces = re.findall(r"i32 (\d+)", nodes[attached["addr_space"]])
    return [describe_parameter(*facts) for facts in zip(names, spaces, types, strict=True)]


def as_simulated(data: bytes) -> str:
    code, type_name = ("B", "uchar") if len(data) % 8 else ("Q", "ulong")
    words = struct.unpack(f"{len(data) // struct.calcsize(code)}{code}", data)
    return f"<size={len(data)} {type_name}>\n{' '.join(map(str, words))}"


def make_value(parameter: Parameter, assumptions: list[str]) -> Argument:
    pattern = re.compile(rf"{re.escape(parameter.name)}(?:\[\d+\])? = (-?[\d.]+)( \(a loop's length\))?")
    number = float if parameter.format in "efd" else int
    chosen = [match for match in map(pattern.match, assumptions) if match]
    values = [min(number(match[1]), LONGEST_LOOP) if match[2] else number(match[1]) for match in chosen]
    # The last ones, since a name such as `device` may also appear among the earlier assumptions.
    values = ([1] * parameter.lanes + values)[-parameter.lanes :]
    padded = [*values, 0] if parameter.lanes == 3 else values
    data = struct.pack(f"{len(padded)}{parameter.format}", *padded)
    return Argument(values if parameter.lanes > 1 else values[0], as_simulated(data))


def make_contents(parameter: Parameter, size: int, probe: Json, generator: random.Random) -> bytes:
    """Integers are small, since they may be indices or loop lengths. Records are filled as integers."""
    code = parameter.format or "i"
    width = struct.calcsize(code)
    numbers: list[int] | list[float]
    if code in "efd":
        numbers = [generator.uniform(-0.5, 1.5) for _ in range(PERIOD)]
    elif width >= 4 and any(
        line.startswith(f"{parameter.name} holds offsets") for line in probe["assumptions"]
    ):
        numbers = [3 * index + generator.randrange(3) for index in range(size // width)]
    else:
        numbers = generator.choices(range(8), k=PERIOD)
    block = struct.pack(f"{len(numbers)}{code}", *numbers)
    return (block * (size // len(block) + 1))[:size]


def make_arguments(parameters: list[Parameter], probe: Json, folder: Path, seed: int) -> list[Argument]:
    generator = random.Random(seed)
    arguments = []
    for parameter in parameters:
        if parameter.space == "private":
            arguments.append(make_value(parameter, probe["assumptions"]))
        elif parameter.space == "local":
            size = LOCAL_BYTES // sum(other.space == "local" for other in parameters) // 128 * 128
            arguments.append(Argument({"bytes": size}, f"<size={size} uchar>"))
        else:
            needed = probe["buffers"].get(parameter.name, {}).get("min_bytes", 0)
            size = min((needed + SPARE_BYTES) // 128 * 128, LARGEST_BUFFER)
            data = make_contents(parameter, size, probe, generator)
            path = folder / f"{len(arguments)}.bin"
            path.write_bytes(data)
            arguments.append(Argument({"file": path.name}, as_simulated(data)))
    return arguments


def run_oclgrind(options: argparse.Namespace, simulation: Path, build_options: list[str]) -> dict[str, int]:
    limits = ["--local-mem-size", str(1 << 20), "--constant-mem-size", str(1 << 26), "--max-errors", "1"]
    build = ["--build-options", *build_options] if build_options else []
    finished = harness.run([options.oclgrind, "--inst-counts", *limits, *build, simulation], options.timeout)
    if "Build failure" in finished.stderr:
        raise ExcludedError("Oclgrind cannot build it")
    if re.search(r"Invalid (read|write|memory)|exceeds static array size", finished.stderr):
        raise ExcludedError("Oclgrind reports an invalid access")
    if "divergence detected" in finished.stderr:
        raise ExcludedError("Oclgrind reports a divergent barrier")
    if finished.timed_out:
        raise ExcludedError(f"Oclgrind takes over {options.timeout} s")
    if finished.status != 0 or re.sub(r"\d+ warnings? generated\.", "", finished.stderr).strip():
        raise ExcludedError("Oclgrind cannot run it")
    traffic = read_traffic(finished.stdout)
    if not any(traffic.values()):
        raise ExcludedError("Oclgrind counts no access to global, constant or local memory")
    return traffic


def compare_in(folder: Path, options: argparse.Namespace, file: Path) -> harness.Comparison:
    source = folder / "kernel.cl"
    shutil.copyfile(file, source)
    chosen = harness.require_prediction(
        harness.predict(options.binary, [source]), "perfpredict refuses the file"
    )
    parameters = read_parameters(options.clang, source, chosen["kernel"])
    local = chosen["local"]
    total = [2 * side for side in local]
    launch = ["--global", harness.sizes(total), "--local", harness.sizes(local)]
    probe = harness.predict(options.binary, [source, *launch])
    harness.require_prediction(probe, "perfpredict finds no arguments for the small launch")
    arguments = make_arguments(parameters, probe, folder, options.seed)
    build_options = [] if options.optimised else ["-cl-opt-disable"]

    ranges = [" ".join(map(str, [*sides, 1, 1][:3])) for sides in (total, local)]
    lines = [str(source), chosen["kernel"], *ranges, *(argument.for_oclgrind for argument in arguments)]
    (folder / "launch.sim").write_text("\n".join(lines) + "\n")
    expected = run_oclgrind(options, folder / "launch.sim", build_options)

    values = [argument.for_perfpredict for argument in arguments]
    record = {
        "source": source.name,
        "global": total,
        "local": local,
        "args": values,
        "options": build_options,
    }
    (folder / "launch.jsonl").write_text(json.dumps(record) + "\n")
    effort = [] if options.sampled else ["--exhaustive"]
    answer = harness.predict(options.binary, ["--batch", folder / "launch.jsonl", "--jobs", "1", *effort])
    return harness.compare_counts(file, " ".join(launch), expected, answer, tolerance=0)


def compare(options: argparse.Namespace, file: Path) -> harness.Comparison:
    with tempfile.TemporaryDirectory() as folder:
        comparison = compare_in(Path(folder), options, file)
        if comparison.differences and options.keep:
            kept = shutil.copytree(folder, options.keep.resolve() / file.stem, dirs_exist_ok=True)
            simulation = Path(kept) / "launch.sim"
            simulation.write_text(simulation.read_text().replace(folder, str(kept), 1))
    return comparison


def main() -> int:
    parser = harness.make_corpus_parser(__doc__)
    parser.add_argument("--count", type=harness.positive, default=500, help="to compare (default: 500)")
    parser.add_argument("--optimised", action="store_true", help="let each side's own LLVM optimise")
    parser.add_argument("--sampled", action="store_true", help="run perfpredict without --exhaustive")
    parser.add_argument("--timeout", type=harness.positive, default=20, help="for Oclgrind (default: 20 s)")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="save both sides' inputs where they disagree"
    )
    parser.add_argument("--clang", type=harness.program, default="clang")
    parser.add_argument("--oclgrind", type=harness.program, default="oclgrind-kernel")
    options = parser.parse_args()
    print(
        f"perfpredict ({'sampled' if options.sampled else 'exhaustive'}) against Oclgrind, "
        f"{'optimised' if options.optimised else '-cl-opt-disable'}, exact bytes, seed {options.seed}",
        flush=True,
    )
    return 0 if harness.compare_sample(partial(compare, options), options, target=0.98) else 1


if __name__ == "__main__":
    sys.exit(main())
