#!/usr/bin/env python3
"""Times the server against the command line, and then loads it from many clients on loopback.

Each timed request has new source, as after an edit, and a new connection; the two sides take turns. The
clients send the suite's kernels, broken and endless ones, ones that crash Clang, and a few that keep it busy
until the time limit. Memory is the proportional set size of the server with its workers. Workers swell on
the worst requests and are then replaced, so the figure is the median of each quarter of the run.
"""

import http.client
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from harness import SUITE, Json, judge, make_parser, positive, print_tally, run

TIMEOUT_SECONDS = 2
ALLOWED_GROWTH = 1.15
# Each level doubles the instances, and none of them is alike.
INSTANCES = """template <int N, long K> struct T {
    enum { v = T<N - 1, 2 * K>::v + T<N - 1, 2 * K + 1>::v };
};
template <long K> struct T<0, K> { enum { v = 0 }; };
__global__ void k(int* x) { *x = T<40, 1>::v; }"""
# By kind: its weight, and its source.
TROUBLE = {
    "broken": (15, "kernel void k(global int* x) { x[0] = ; }"),
    "endless": (15, "kernel void k(global int* x) { for (;;) x[get_global_id(0)] += 1; }"),
    "crashing": (5, "#pragma clang __debug crash\n"),
    "endless to compile": (0.3, INSTANCES),
}


def post(port: int, record: Json) -> Json:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request("POST", "/v1/predict", json.dumps(record).encode())
        answer: Json = json.loads(connection.getresponse().read())
        return answer


def compare_latency(binary: str, port: int, name: str) -> bool:
    served, commanded = [], []
    with tempfile.TemporaryDirectory() as folder:
        for edit in range(100):
            file = Path(folder, name)
            file.write_text(code := f"{(SUITE / name).read_text()}// {edit}\n")
            start = time.perf_counter()
            answer = post(port, {"code": code})
            served.append(time.perf_counter() - start)
            finished = run([binary, file, "--json"], 60)
            commanded.append(finished.seconds)
            if answer["time_us"] != json.loads(finished.stdout)["time_us"]:
                sys.exit(f"the two disagree on {name}")
    ours, theirs = statistics.median(served), statistics.median(commanded)
    figure = f"{name}: served in {1e3 * ours:.1f} ms, {ours / theirs:.2f} times the command line's"
    return judge(figure, "at most 1", ours <= theirs)


def memory_of(process: int) -> float:
    """In MB, with its descendants."""
    try:
        lines = Path(f"/proc/{process}/smaps_rollup").read_text().splitlines()
        children = [file.read_text() for file in Path(f"/proc/{process}/task").glob("*/children")]
    except OSError:
        return 0
    own = sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1000
    return own + sum(memory_of(int(child)) for child in " ".join(children).split())


def run_client(port: int, seed: int, end: float) -> Counter[str]:
    chance = random.Random(seed)
    good = [file.read_text() for file in sorted(SUITE.glob("*.cl")) if file.read_text().count("kernel ") == 1]
    tally: Counter[str] = Counter()
    while time.monotonic() < end:
        kinds = TROUBLE | {"good": (65, chance.choice(good))}
        [kind] = chance.choices(list(kinds), [weight for weight, _ in kinds.values()])
        try:
            answer = post(port, {"code": f"{kinds[kind][1]}\n// {chance.random()}", "id": seed})
            outcome = answer["error"]["code"] if "error" in answer else "predicted"
            outcome = outcome if answer.get("id", seed) == seed and outcome != "busy" else "LOST"
        except (OSError, ValueError, http.client.HTTPException):
            outcome = "LOST"
        tally[f"{kind}: {outcome}"] += 1
    return tally


def load(server: int, port: int, clients: int, seconds: int) -> bool:
    end = time.monotonic() + seconds
    memory = []
    with ThreadPoolExecutor(clients) as pool:
        tallies = [pool.submit(run_client, port, seed, end) for seed in range(clients)]
        while time.monotonic() < end:
            memory.append(memory_of(server))
            time.sleep(0.25)
    tally = sum((own.result() for own in tallies), Counter[str]())
    print_tally("Requests", tally)
    lost = sum(count for outcome, count in tally.items() if outcome.endswith("LOST"))
    quarter = len(memory) // 4
    medians = [statistics.median(memory[i * quarter : (i + 1) * quarter]) for i in range(4)]
    figure = (
        f"memory by quarter: {', '.join(f'{size:.0f}' for size in medians)} MB; at most {max(memory):.0f}"
    )
    is_flat = judge(figure, "flat", medians[-1] <= ALLOWED_GROWTH * medians[0])
    return judge(f"{lost} not answered", "none", lost == 0) and is_flat


def main() -> int:
    parser = make_parser(__doc__)
    parser.add_argument("--clients", type=positive, default=16, help="(default: 16)")
    parser.add_argument("--seconds", type=positive, default=120, help="(default: 120)")
    options = parser.parse_args()
    command = [options.binary, "--serve", "0", "--stop-with-stdin", "--timeout", str(TIMEOUT_SECONDS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        port = int(server.stdout.readline().rpartition(":")[2])
        results = [compare_latency(options.binary, port, name) for name in ("saxpy.cl", "gemm.cl")]
        results.append(load(server.pid, port, options.clients, options.seconds))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
