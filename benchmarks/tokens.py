#!/usr/bin/env python3
"""Compares our token ids with those of Hugging Face's transformers, on a sample of a corpus.

The tokenizer is CodeGen's, built as its authors built it: GPT-2's, with a token for each run of 31 down to 2
spaces and of 9 down to 2 tabs. --tokenizer names another. Each side reads the same files, once as
tokenizer.json and once as vocab.json with merges.txt and added_tokens.json. Needs transformers, and
downloads GPT-2's tokenizer. Exits with 1 where any id differs.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
from transformers import AutoTokenizer, CodeGenTokenizerFast

RUNS = [" " * length for length in range(31, 1, -1)] + ["\t" * length for length in range(9, 1, -1)]


def write_forms(name: str | None, scratch: Path) -> dict[str, Path]:
    tokenizer = AutoTokenizer.from_pretrained(name or "openai-community/gpt2")
    if name is None:
        tokenizer.add_tokens(RUNS)
    whole, parts = scratch / "whole", scratch / "parts"
    whole.mkdir()
    parts.mkdir()
    tokenizer.backend_tokenizer.save(str(whole / "tokenizer.json"))
    tokenizer.backend_tokenizer.model.save(str(parts))
    (parts / "added_tokens.json").write_text(json.dumps(tokenizer.get_added_vocab()))
    return {"tokenizer.json": whole, "vocab.json and merges.txt": parts}


def our_ids(binary: str, folder: Path, texts: list[str]) -> list[list[int]]:
    lines = "".join(json.dumps(text) + "\n" for text in texts)
    finished = subprocess.run([binary, folder], input=lines, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in finished.stdout.splitlines()]


def compare(form: str, folder: Path, binary: str, files: list[Path]) -> bool:
    texts = [file.read_bytes().decode(errors="replace") for file in files]
    reference = CodeGenTokenizerFast.from_pretrained(folder)
    expected = reference(texts, add_special_tokens=False, verbose=False)["input_ids"]
    start = time.perf_counter()
    actual = our_ids(binary, folder, texts)
    seconds = time.perf_counter() - start
    differing = [file for file, ours, theirs in zip(files, actual, expected, strict=True) if ours != theirs]
    for file in differing[:10]:
        print(f"differs: {file.name}")
    print(f"{form}: {sum(map(len, expected))} tokens; ours took {seconds:.2f} s, with loading and JSON")
    agreeing = harness.share(len(files) - len(differing), len(files))
    return harness.judge(f"Identical: {agreeing}", "all", not differing)


def main() -> int:
    parser = harness.make_plain_parser(__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of .cl files")
    parser.add_argument("--count", type=harness.positive, default=1000, help="of files (default: 1000)")
    parser.add_argument("--seed", type=int, default=1, help="of the sample (default: 1)")
    parser.add_argument("--tokenizer", help="a folder or a name on the hub, of a GPT-2 or CodeGen model")
    parser.add_argument(
        "--binary",
        type=harness.program,
        default=str(harness.ROOT / "build" / "bin" / "perfcast-tokens"),
        help="our side (default: build/bin/perfcast-tokens)",
    )
    options = parser.parse_args()
    files = harness.shuffled_kernels(options.corpus, options.seed)[: options.count]
    with tempfile.TemporaryDirectory() as scratch:
        forms = write_forms(options.tokenizer, Path(scratch))
        results = [compare(form, folder, options.binary, files) for form, folder in forms.items()]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
