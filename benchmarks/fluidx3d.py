#!/usr/bin/env python3
"""Scores FluidX3D's kernel against the times that its users report, on each card that has a built-in profile.

CAPTURES has what `perfpredict --first-launches --save-launches` wrote for its benchmark, as
STORAGE-DEVICE.jsonl: in each of FP32, FP16S and FP16C, for a100 and for mi210. A card replays the launch of
its own vendor.
"""

import json
import statistics
import subprocess
from pathlib import Path

from harness import Json, make_parser, read_lines, share
from profiles import read_table

CARDS = {
    "Instinct MI300X": "mi300x",
    "Instinct MI250 (1 GCD)": "mi250",
    "Instinct MI210": "mi210",
    "Instinct MI100": "mi100",
    "Radeon PRO W7800": "radeon-pro-w7800",
    "B200 SXM6 180GB": "b200",
    "H200 SXM5 141GB": "h200",
    "GH200 94GB GPU": "gh200",
    "H100 SXM5 80GB HBM3": "h100",
    "A100 SXM4 80GB": "a100-80gb",
    "A100 SXM4 40GB": "a100",
    "A100 PCIe 40GB": "a100-pcie",
    "A10": "a10",
    "L40": "l40",
    "Tesla V100 PCIe 16GB": "v100",
    "Tesla P100 12GB": "p100",
    "Titan V": "titan-v",
    "Titan RTX": "titan-rtx",
    "RTX A6000": "rtx-a6000",
    "RTX A4000": "rtx-a4000",
    "GeForce RTX 5090": "rtx-5090",
    "GeForce RTX 4090": "rtx-4090",
    "GeForce RTX 4070": "rtx-4070",
    "GeForce RTX 3090": "rtx-3090",
    "GeForce RTX 3080 10GB": "rtx-3080",
    "GeForce RTX 3070 Ti": "rtx-3070-ti",
    "GeForce RTX 3060 Ti": "rtx-3060-ti",
    "GeForce RTX 2080 Ti": "rtx-2080-ti",
    "GeForce RTX 2070 Super": "rtx-2070-super",
    "GeForce GTX 1080 Ti": "gtx-1080-ti",
}


def record_for(row: dict[str, str], captures: Path) -> Json:
    card = CARDS[row["device"]]
    storage = row["dtype"].split()[2]
    captured = read_lines(
        captures / f"{storage}-{'mi210' if card.startswith(('mi', 'radeon')) else 'a100'}.jsonl"
    )
    launch = next(record for record in captured if record["kernel"] == row["entry"])
    return launch | {"device": card, "storage": storage, "measured_us": float(row["time_us"])}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("table", type=Path, help="fluidx3d.csv")
    parser.add_argument("captures", type=Path)
    options = parser.parse_args()
    records = [
        record_for(row, options.captures) for row in read_table(options.table) if row["device"] in CARDS
    ]
    batch = "".join(json.dumps(record) + "\n" for record in records)
    command = [options.binary, "--batch", "-", "--source-root", options.captures]
    reply = subprocess.run(command, input=batch, stdout=subprocess.PIPE, text=True, check=True)
    errors: dict[str, list[float]] = {"all": []}
    for answer in map(json.loads, reply.stdout.splitlines()):
        error = 100 * (answer["time_us"] / answer["measured_us"] - 1)
        print(f"{answer['device']:18}{answer['storage']:6}{error:+7.1f}%  {answer['bottleneck']}")
        for group in ("all", answer["storage"]):
            errors.setdefault(group, []).append(abs(error))
    for group, own in errors.items():
        within = share(sum(error <= 10 for error in own), len(own))
        median, mean = statistics.median(own), statistics.mean(own)
        print(f"{group}: median {median:.1f}%, mean {mean:.1f}%, within 10%: {within}")


if __name__ == "__main__":
    main()
