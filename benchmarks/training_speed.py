#!/usr/bin/env python3
"""Compares perftrain's samples per second with those of Hugging Face transformers, on the same cores.

Both fine-tune one CodeGen on the rows of one data set, in FP32, with AdamW and the released code's head. Only
the steps are timed. transformers gets perftrain's batches, of one kernel's launches each, which need the
least padding; once padded to the longest, and once to the whole context, as in the paper. Without
--pretrained, the model has random weights and a vocabulary learned from the data. Needs torch and
transformers. Exits with 1 where a target is missed.
"""

import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import harness
import torch
from transformers import CodeGenModel, PreTrainedTokenizerFast

BATCH_SIZE = 8
KERNELS = 30
TARGETS = {"longest": 2, "max_length": 5}

Batch = list[tuple[str, float]]


def write_rows(dataset: Path, file: Path) -> None:
    """One full batch for each of a seeded sample of kernels."""
    kernels = defaultdict(list)
    for line in harness.output_of("perfgen", "export", dataset).splitlines():
        row = json.loads(line)
        kernels[row["code"], row["kernel"]].append(line)
    full = [lines for lines in kernels.values() if len(lines) >= BATCH_SIZE]
    chance = random.Random(1)
    chosen = chance.sample(full, min(KERNELS, len(full)))
    file.write_text("".join(line + "\n" for lines in chosen for line in chance.sample(lines, BATCH_SIZE)))


def fit(rows: Path, output: Path, *flags: str | Path) -> harness.Json:
    steps = ["--epochs", "1", "--accumulate", "1", "--batch-size", str(BATCH_SIZE), "--backend", "cpu"]
    command: list[str | Path] = ["fit", rows, "--arch", "codegen", "-o", output, "--overwrite", "--json"]
    summary: harness.Json = json.loads(harness.output_of("perftrain", *command, *steps, *flags))
    return summary


def training_batches(rows: Path, model: Path) -> list[Batch]:
    families = json.loads((model / "split.json").read_text())["training"]
    answers = map(json.loads, harness.output_of("perfpredict", "--batch", rows, "--show-prompt").splitlines())
    times = (json.loads(line)["time_us"] for line in rows.read_text().splitlines())
    own = [
        (row["prompt"], time_us)
        for row, time_us in zip(answers, times, strict=True)
        if row["family"] in families
    ]
    return [own[start : start + BATCH_SIZE] for start in range(0, len(own), BATCH_SIZE)]


def reference_rate(model: Path, batches: list[Batch], padding: str) -> float:
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(model / "tokenizer.json"), pad_token="<|endoftext|>"
    )
    transformer = CodeGenModel.from_pretrained(model).train()
    context = transformer.config.n_positions
    head = torch.nn.Linear(transformer.config.n_embd, 1)
    parameters = [*transformer.parameters(), *head.parameters()]
    optimiser = torch.optim.AdamW(parameters, lr=1e-6, fused=True)
    rates = []
    for batch in batches:
        texts, times = zip(*batch, strict=True)
        inputs = tokenizer(list(texts), padding=padding, max_length=context, return_tensors="pt")
        if inputs["input_ids"].shape[1] > context:
            continue
        start = time.perf_counter()
        states = transformer(inputs["input_ids"], attention_mask=inputs["attention_mask"], use_cache=False)
        predicted = torch.nn.functional.softplus(head(states.last_hidden_state[:, -1])).squeeze(1)
        torch.nn.functional.mse_loss(predicted, torch.tensor(times).log2()).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        rates.append(len(batch) / (time.perf_counter() - start))
    return statistics.harmonic_mean(rates)


def main() -> int:
    parser = harness.make_plain_parser(__doc__)
    parser.add_argument("dataset", type=Path, help="what perfgen wrote")
    parser.add_argument("--size", default="small", help="as for perftrain (default: small)")
    parser.add_argument("--pretrained", help="a CodeGen's folder or name, instead")
    options = parser.parse_args()
    threads = len(os.sched_getaffinity(0))
    torch.set_num_threads(threads)
    with tempfile.TemporaryDirectory() as scratch:
        rows, model = Path(scratch, "rows.jsonl"), Path(scratch, "model")
        write_rows(options.dataset, rows)
        start = ["--pretrained", options.pretrained] if options.pretrained else ["--size", options.size]
        ours = fit(rows, model, *start, "--threads", str(threads))["samples_per_second"]
        print(f"perftrain: {ours:.1f} samples per second on {threads} threads")
        batches = training_batches(rows, model)
        results = []
        for padding, target in TARGETS.items():
            # Padded to the context, every batch costs the same.
            theirs = reference_rate(model, batches if padding == "longest" else batches[:3], padding)
            figure = (
                f"transformers, padded to {padding}: {theirs:.2f} samples per second; {ours / theirs:.1f}x"
            )
            results.append(harness.judge(figure, f"at least {target}x", ours >= target * theirs))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
