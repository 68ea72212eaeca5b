"""What the benchmarks share: options, seeded samples, timed processes and the wording of results."""

import argparse
import json
import os
import random
import select
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
SUITE = ROOT / "datasets" / "kernels"

Json = dict[str, Any]
Result = TypeVar("Result")


def program(name: str) -> str:
    """Finds a program at the path given, on PATH, or in the project's environment."""
    found = shutil.which(name) or shutil.which(name, path=ROOT / ".env" / "bin")
    if found is None:
        sys.exit(f"cannot find the program '{name}'; build or install it, or give its path (see --help)")
    return str(Path(found).absolute())


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def output_of(tool: str, *arguments: str | Path, may_refuse: bool = False) -> str:
    """Runs one of the built tools, whose messages pass through."""
    command = [program(str(ROOT / "build" / "bin" / tool)), *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=not may_refuse).stdout


def read_lines(file: Path) -> list[Json]:
    return [json.loads(line) for line in file.read_text().splitlines()]


def write_lines(file: Path, rows: Iterable[Json]) -> Path:
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def make_plain_parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = make_plain_parser(description)
    parser.add_argument(
        "--binary",
        type=program,
        default=str(ROOT / "build" / "bin" / "perfpredict"),
        help="the perfpredict to measure (default: build/bin/perfpredict)",
    )
    return parser


def make_corpus_parser(description: str | None) -> argparse.ArgumentParser:
    parser = make_parser(description)
    parser.add_argument("corpus", type=Path, help="a folder of .cl files")
    parser.add_argument("--seed", type=int, default=1, help="of the sample (default: 1)")
    parser.add_argument("--jobs", type=positive, default=1, help="kernels at a time (default: 1)")
    return parser


def shuffled_kernels(corpus: Path, seed: int) -> list[Path]:
    """Any prefix of the result is a uniform sample."""
    files = sorted(corpus.resolve().rglob("*.cl"))
    if not files:
        sys.exit(f"there are no .cl files under {corpus}")
    random.Random(seed).shuffle(files)
    return files


def map_in_order(
    function: Callable[[Path], Result], files: Iterable[Path], jobs: int
) -> Generator[Result, None, None]:
    """Works only a little ahead of the caller, who may stop early."""
    pool = ThreadPoolExecutor(jobs)
    pending: deque[Future[Result]] = deque()
    try:
        for file in files:
            pending.append(pool.submit(function, file))
            if len(pending) > 16 * (jobs - 1):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Finished:
    status: int  # negative for a signal
    timed_out: bool
    stdout: str
    stderr: str
    seconds: float
    peak_bytes: int  # the largest resident set of the process or of a child that it waited for


def run(command: Sequence[str | Path], timeout: float) -> Finished:
    """Times a process from spawn to exit. posix_spawn keeps the cost of starting it small."""
    (out, out_end), (err, err_end) = os.pipe(), os.pipe()
    actions = [(os.POSIX_SPAWN_DUP2, out_end, 1), (os.POSIX_SPAWN_DUP2, err_end, 2)]
    environment = {**os.environ, "LC_ALL": "C"}
    start = time.perf_counter()
    process = os.posix_spawn(command[0], tuple(command), environment, file_actions=actions)
    os.close(out_end)
    os.close(err_end)

    output = {out: bytearray(), err: bytearray()}
    unfinished = [out, err]
    while unfinished and (left := start + timeout - time.perf_counter()) > 0:
        for pipe in select.select(unfinished, [], [], left)[0]:
            if chunk := os.read(pipe, 1 << 16):
                output[pipe] += chunk
            else:
                unfinished.remove(pipe)
    if unfinished:
        os.kill(process, signal.SIGKILL)
    _, status, usage = os.wait4(process, 0)
    seconds = time.perf_counter() - start
    os.close(out)
    os.close(err)
    return Finished(
        status=os.waitstatus_to_exitcode(status),
        timed_out=bool(unfinished),
        stdout=output[out].decode(errors="replace"),
        stderr=output[err].decode(errors="replace"),
        seconds=seconds,
        peak_bytes=usage.ru_maxrss * 1024,
    )


def answer_of(finished: Finished) -> Json:
    """perfpredict's JSON. Where it gave none, an error with the code `hang` or `crash`.

    Of a file with several kernels, it is the first refusal, or else the first answer.
    """
    if finished.timed_out:
        return {"error": {"code": "hang", "message": "killed by the benchmark"}}
    if finished.status in (0, 1) and finished.stdout.startswith("{"):
        answers: list[Json] = [json.loads(line) for line in finished.stdout.splitlines()]
        return next((answer for answer in answers if "error" in answer), answers[0])
    return {"error": {"code": "crash", "message": f"exit status {finished.status} {finished.stderr}"}}


def predict(binary: str, arguments: Sequence[str | Path], timeout: int = 30) -> Json:
    return answer_of(run([binary, *arguments, "--json", "--timeout", str(timeout)], timeout + 30))


class ExcludedError(Exception):
    """A kernel cannot be compared. Raised only before the two sides' counts have been looked at."""


def require_prediction(answer: Json, context: str) -> Json:
    if "error" in answer:
        raise ExcludedError(f"{context} ({answer['error']['code']})")
    return answer


def sizes(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers))


@dataclass(frozen=True)
class Comparison:
    file: Path
    launch: str
    differences: list[str]  # empty where the two sides agree
    is_exact: bool


def compare_counts(file: Path, launch: str, expected: Json, answer: Json, tolerance: float) -> Comparison:
    """Holds a prediction's `work` against each of the expected counts. A refusal is a disagreement."""
    if "error" in answer:
        return Comparison(file, launch, [f"refused: {answer['error']['message']}"], is_exact=False)
    work = answer["work"]
    differences = [
        f"{name}: expected {count}, got {work[name]}"
        for name, count in expected.items()
        if abs(work[name] - count) > tolerance * count
    ]
    return Comparison(file, launch, differences, all(work[name] == expected[name] for name in expected))


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({100 * part / max(whole, 1):.2f}%)"


def judge(figure: str, target: str, holds: bool) -> bool:
    print(f"{figure}  [target: {target}; {'met' if holds else 'MISSED'}]")
    return holds


def print_tally(title: str, tally: Counter[str]) -> None:
    print(f"\n{title}: {tally.total()}")
    for reason, count in tally.most_common():
        print(f"{count:7}  {reason}")


def compare_sample(compare: Callable[[Path], Comparison], options: argparse.Namespace, target: float) -> bool:
    """Goes through the shuffled corpus until `options.count` kernels have been compared, and reports."""

    def attempt(file: Path) -> Comparison | str:
        try:
            return compare(file)
        except ExcludedError as reason:
            return str(reason)

    compared: list[Comparison] = []
    exclusions: Counter[str] = Counter()
    files = shuffled_kernels(options.corpus, options.seed)
    with closing(map_in_order(attempt, files, options.jobs)) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, str):
                exclusions[outcome] += 1
                continue
            compared.append(outcome)
            if outcome.differences:
                print(f"{outcome.file.name} {outcome.launch}", *outcome.differences, sep="\n    ", flush=True)
            if len(compared) == options.count:
                break

    print_tally("Excluded", exclusions)
    agreeing = sum(not comparison.differences for comparison in compared)
    print(f"\nExactly equal: {share(sum(comparison.is_exact for comparison in compared), len(compared))}")
    return judge(
        f"Agree: {share(agreeing, len(compared))}",
        f"at least {target:.1%} of {options.count}",
        len(compared) == options.count and agreeing >= target * len(compared),
    )
