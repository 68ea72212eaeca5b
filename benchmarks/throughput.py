#!/usr/bin/env python3
"""Compares perfgen's launches per second with those of a process for each launch, as CLDrive is driven.

Both sides measure one plan with the same code and the same number of repeats, in turns. perfgen's time is
that of its whole command, with the check of each launch's bounds and the writing of rows. The other side
starts a worker, builds the kernel, measures one launch and ends; it checks and writes nothing, and gets every
tenth launch. Both find the driver's cache of built kernels warm. Launches are short, as most of LLMPerf's
are, so this compares the harnesses and not the device. Exits with 1 where the target is missed.
"""

import json
import os
import socket
import statistics
import struct
import sys
import tempfile
import time
from pathlib import Path

import harness
import stored
from harness import Json

KERNELS = ("saxpy", "triad", "nearest_neighbour", "transpose")
REPEATS = 5
WORKER_SOCKET = 3
LENGTH = struct.Struct("N")


def ask(connection: socket.socket, request: Json) -> Json:
    text = json.dumps({"vendor_file": "", "index": 0, **request}).encode()
    connection.sendall(LENGTH.pack(len(text)) + text)
    (size,) = LENGTH.unpack(connection.recv(LENGTH.size, socket.MSG_WAITALL))
    answer: Json = json.loads(connection.recv(size, socket.MSG_WAITALL))
    if "skip" in answer:
        sys.exit(f"the worker skipped a launch: {answer['skip']}")
    return answer


def measure_in_own_process(worker: str, kernel: Json, launch: Json) -> None:
    ours, theirs = socket.socketpair()
    with ours, theirs:
        actions = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), WORKER_SOCKET)]
        process = os.posix_spawn(worker, [worker, "serve"], os.environ, file_actions=actions)
        ask(ours, {"do": "build", "kernel": stored.unchecked(kernel)})
        settings = {"root": "", "budget": 10, "precision": 0, "max_repeats": REPEATS}
        ask(ours, {"do": "measure", "launch": {**launch, "cache": "warm"}, **settings})
    os.waitpid(process, 0)


def rate_with_processes(worker: str, plan: Path) -> float:
    kernels = {kernel["id"]: kernel for kernel in harness.read_lines(plan / "kernels.jsonl")}
    launches = harness.read_lines(plan / "plan.jsonl")[::10]
    start = time.perf_counter()
    for launch in launches:
        measure_in_own_process(worker, kernels[launch["kernel_id"]], launch)
    return len(launches) / (time.perf_counter() - start)


def rate_with_perfgen(worker: str, plan: Path) -> float:
    with tempfile.TemporaryDirectory() as output:
        settings = ["--device", "0", "--budget", "10", "--precision", "0", "--max-repeats", str(REPEATS)]
        finished = stored.succeed([worker, "measure", plan, "-o", output, "--json", *settings])
    rows: int = json.loads(finished.stdout)["rows"]
    return rows / finished.seconds


def main() -> int:
    parser = harness.make_plain_parser(__doc__)
    stored.add_perfgen_option(parser)
    parser.add_argument("--rounds", type=harness.positive, default=3, help="(default: 3)")
    parser.add_argument("--max-time", default="0.001", help="of one run, in seconds (default: 0.001)")
    options = parser.parse_args()
    worker = stored.worker_of(options.perfgen)
    sources = [harness.SUITE / f"{name}.cl" for name in KERNELS]

    with tempfile.TemporaryDirectory() as folder:
        plan = Path(folder)
        stored.succeed([options.perfgen, "plan", *sources, "-o", plan, "--max-time", options.max_time])
        print(f"{len(harness.read_lines(plan / 'plan.jsonl'))} launches")
        rate_with_perfgen(worker, plan)
        rates = [
            (rate_with_perfgen(worker, plan), rate_with_processes(worker, plan))
            for _ in range(options.rounds)
        ]
    for kept, fresh in rates:
        print(f"launches per second: perfgen {kept:.0f}, a process for each {fresh:.1f}")
    ratio = statistics.median(kept / fresh for kept, fresh in rates)
    return 0 if harness.judge(f"perfgen / a process for each: {ratio:.1f}", "at least 10", ratio >= 10) else 1


if __name__ == "__main__":
    sys.exit(main())
