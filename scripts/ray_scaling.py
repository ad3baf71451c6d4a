#!/usr/bin/env python3
"""Times two Ray workers of one thread each against one, for the table in docs/ray.md.

It needs two idle cores, and the package with its extra: pip install ".[ray]"
"""

import argparse
import logging
import statistics
import tempfile
import time
from pathlib import Path

import sworn

RUNS = 3


class Proving(logging.Handler):
    """Adds up the steps from the finished tokens to the proof's bytes."""

    seconds = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        match record.args:
            case ("commit" | "prove", float(seconds)):
                self.seconds += seconds


def measure(key: sworn.Key, workers: int, tokens: int) -> tuple[float, float]:
    """The median seconds of proving, and of the whole call."""
    log, proving, calls = logging.getLogger("sworn.ray"), [], []
    log.setLevel(logging.DEBUG)
    for _ in range(1 + RUNS):
        log.addHandler(steps := Proving())
        start = time.perf_counter()
        prompt = range(100, 100 + tokens)
        sworn.ray.prove(key, prompt, workers=workers, max_new_tokens=tokens, ignore_eos=True)
        calls.append(time.perf_counter() - start)
        proving.append(steps.seconds)
        log.removeHandler(steps)
    # The first run starts the workers and loads their weights.
    return statistics.median(proving[1:]), statistics.median(calls[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=32, help="in the prompt, and as many new")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sworn.commit(arguments.model, Path(folder, "model"), device="cpu")
        key = sworn.Key.load(Path(folder, "model.key"), device="cpu", threads=1)
        one, two = (measure(key, workers, arguments.tokens) for workers in [1, 2])
        sworn.ray.shutdown()
    print("| time | one worker | two workers | ratio |\n|---|---|---|---|")
    for name, alone, together in zip(["proving", "the whole call"], one, two, strict=True):
        print(f"| {name} | {alone:.2f} s | {together:.2f} s | {alone / together:.2f} |")


if __name__ == "__main__":
    main()
