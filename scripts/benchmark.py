#!/usr/bin/env python3
"""Reruns the table of docs/performance.md on the hardware at hand.

It prints a Markdown row for each proof as it ends. Rows that need a GPU, or more cores than there
are, are skipped by name.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MIB = 1 << 20
GIB = 1 << 30


@dataclass(frozen=True)
class Run:
    """One commitment, and a proof for each (prompt, completion) length."""

    name: str
    shape: str
    lengths: list[tuple[int, int]]
    device: str = "cuda"
    threads: int | None = None
    options: tuple[str, ...] = ()


TOP_P = ("--temperature", "0.7", "--top-k", "40", "--top-p", "0.9")
RUNS = [
    Run("8b", "llama-3.1-8b", [(512, 512)] * 2, options=("--verify-threads", "2")),
    Run("8b-short", "llama-3.1-8b", [(64, 64)] * 2, options=("--at-once", "16")),
    Run("8b-capped", "llama-3.1-8b", [(512, 512)] * 2, options=("--max-memory", "24GiB")),
    Run("8b-long", "llama-3.1-8b", [(8000, 192)]),
    Run("8b-past", "llama-3.1-8b", [(64, 128)], options=("--past-tokens", "8000")),
    Run("8b-sampled", "llama-3.1-8b", [(512, 512)] * 2, options=("--temperature", "0.7")),
    Run("8b-top-p", "llama-3.1-8b", [(512, 512)] * 2, options=TOP_P),
    Run("8b-served", "llama-3.1-8b", [(512, 512)], options=("--clients", "64")),
    Run("7b", "llama-2-7b", [(1024, 1024)]),
    Run("13b", "llama-2-13b", [(1024, 1024)]),
    Run("opt-125m", "opt-125m", [(1024, 1024)]),
    Run("opt-1.3b", "opt-1.3b", [(1024, 1024)]),
    Run("opt-13b", "opt-13b", [(1024, 1024)]),
    Run("32b", "qwen2.5-32b", [(4080, 16)]),
    Run("30b", "qwen3-30b-a3b", [(512, 512)], options=("--clients", "64")),
    Run("30b-long", "qwen3-30b-a3b", [(4080, 16)]),
    Run("20b", "gpt-oss-20b", [(512, 512)]),
    Run("27b", "gemma-3-27b", [(512, 512)]),
    Run("linear", "qwen3.5-27b", [(512, 512), (512, 512), (8000, 192)]),
    Run("linear-3", "qwen3.5-27b", [(1024, 1), (1024, 1), (8191, 1)], options=("--blocks", "3")),
    Run("maverick-2", "llama-4-maverick", [(512, 512)] * 2, options=("--blocks", "2")),
    Run("maverick-4", "llama-4-maverick", [(512, 512)] * 2, options=("--blocks", "4")),
    Run("gpt2", "gpt2", [(512, 512), (512, 512), (32, 32), (33, 32)]),
    Run("gpt2-sampled", "gpt2", [(512, 512)] * 2, options=("--temperature", "0.7")),
    Run("gpt2-top-p", "gpt2", [(512, 512)] * 2, options=TOP_P),
    Run("gpt2-cpu", "gpt2", [(32, 32), (256, 256)], "cpu", 2),
]

COLUMNS = [
    "shape",
    "tokens",
    "device",
    "commit, s",
    "generate, tokens/s",
    "prove, s",
    "ns a key",
    "verify, s",
    "proof, MiB",
    "host, GiB",
    "device, GiB",
]


def row(report: dict[str, Any]) -> list[str]:
    verify = f"{report['verify_seconds']:.2f}"
    if report["verify_threads_seconds"] is not None:
        verify += f" ({report['verify_threads_seconds']:.2f} on two threads)"
    past = f" after {report['past_tokens']}" if report["past_tokens"] else ""
    return [
        report["shape"],
        f"{report['prompt_tokens']} + {report['new_tokens']}{past}",
        report["device"],
        f"{report['commit_seconds']:.2f}",
        f"{report['new_tokens'] / report['generate_seconds']:.0f}",
        f"{report['prove_seconds']:.3f}",
        f"{report['prove_seconds'] / report['keys'] * 1e9:.2f}",
        verify,
        f"{report['proof_bytes'] / MIB:.2f}",
        f"{report['peak_host_bytes'] / GIB:.1f}",
        f"{report['peak_device_bytes'] / GIB:.1f}",
    ]


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def measure(sworn: Path, run: Run, log: Path | None) -> bool:
    """Says whether the run ended well. If not, sworn has said why."""
    prompts, completions = (",".join(map(str, side)) for side in zip(*run.lengths, strict=True))
    command = [str(sworn), "bench", "--json", "--shape", run.shape, "--device", run.device]
    command += ["--prompt-tokens", prompts, "--new-tokens", completions, *run.options]
    if run.threads is not None:
        command += ["--threads", str(run.threads)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bench:
        for line in bench.stdout or []:
            report = json.loads(line)
            if "clients" in report:
                rate = f"{report['served_tokens_a_second']:.0f} tokens/s"
                print(f"{run.name}: {rate} for {report['clients']} clients", file=sys.stderr)
            elif "at_once" in report:
                each = f"{report['prove_seconds_each']:.3f} s each"
                print(f"{run.name}: {each} for {report['at_once']} at once", file=sys.stderr)
            elif "error" not in report:
                print_row(row(report))
            if log is not None:
                with log.open("a") as file:
                    file.write(line)
    return bench.returncode == 0


def has_gpu(sworn: Path) -> bool:
    tiny = ["bench", "--shape", "tiny", "--prompt-tokens", "1", "--new-tokens", "1"]
    return subprocess.run([sworn, *tiny, "--device", "cuda"], capture_output=True).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [run.name for run in RUNS]
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the runs to make")
    parser.add_argument("--sworn", type=Path, help="a binary to use, in place of building one")
    parser.add_argument("--log", type=Path, help="append each proof's JSON, with its phases, here")
    arguments = parser.parse_args()

    sworn = arguments.sworn
    if sworn is None:
        build = ["cargo", "build", "--release", "--locked", "--bin", "sworn"]
        subprocess.run(build, cwd=ROOT, check=True)
        sworn = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "sworn"
    sworn = sworn.resolve()

    is_gpu_usable, failures = has_gpu(sworn), 0
    print_row(COLUMNS)
    print_row(["---"] * len(COLUMNS))
    for run in (run for run in RUNS if run.name in arguments.only):
        if run.device == "cuda" and not is_gpu_usable:
            print(f"skipped {run.name}: there is no usable GPU", file=sys.stderr)
        elif (run.threads or 1) > (os.cpu_count() or 1):
            print(f"skipped {run.name}: it needs {run.threads} cores", file=sys.stderr)
        else:
            failures += not measure(sworn, run, arguments.log)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
