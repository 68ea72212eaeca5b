#!/usr/bin/env python3
"""Fine-tunes Llama on profiled counters, and scores it on unseen families. Run it again to resume.

The first four arguments are as for default_model.py. It trains on a seeded sample of the table's training
kernels on one GPU, and scores a seeded sample of its test kernels beside the built-in model and the training
rows' medians. The table has no bytes at L1 or L2, so it gives eight of Omniwise's twelve counters.
"""

import random

from default_model import make_data_parser, profiled_rows
from harness import Json, output_of, positive, write_lines

# One short epoch moves adapters too little at the paper's rate.
RECIPE = "--arch llama --learning-rate 5e-4 --accumulate 2 --context 768 --validation 0.05"
COUNTERS = ("fp32_flops", "fp64_flops", "fp16_flops", "dram_bytes", "l1_hit_pct", "l2_hit_pct")


def with_counters(row: Json) -> Json:
    measured = row["measured"]
    counters = {name: float(measured[name]) for name in COUNTERS}
    counters["dram_read_bytes"] = counters["dram_bytes"] * float(measured["dram_read_frac"])
    counters["dram_write_bytes"] = counters["dram_bytes"] - counters["dram_read_bytes"]
    return row | {"counters": counters}


def main() -> None:
    parser = make_data_parser(__doc__)
    parser.add_argument("--pretrained", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="a100", help="(default: a100)")
    parser.add_argument("--train", type=positive, default=240, help="kernels to train on (default: 240)")
    parser.add_argument("--test", type=positive, default=80, help="kernels to score (default: 80)")
    options = parser.parse_args()

    options.work.mkdir(parents=True, exist_ok=True)
    files = {}
    for split, count in (("train", options.train), ("test", options.test)):
        rows = [
            with_counters(row)
            for row in profiled_rows(options.data, options.captures, split)
            if row["device"] == options.device
            and all(row["measured"][name] for name in (*COUNTERS, "dram_read_frac"))
        ]
        random.Random(1).shuffle(rows)
        files[split] = write_lines(options.work / f"{split}.jsonl", rows[:count])
    model = options.work / "model"
    print(
        output_of(
            "perftrain",
            "fit",
            files["train"],
            *RECIPE.split(),
            "--pretrained",
            options.pretrained,
            "-o",
            model,
        )
    )
    print(output_of("perftrain", "eval", files["test"], "--model", model, "--unseen"))


if __name__ == "__main__":
    main()
