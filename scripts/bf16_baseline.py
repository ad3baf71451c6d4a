#!/usr/bin/env python3
"""Times Llama-3.1-8B's shape in bf16 under PyTorch with CUDA graphs, and then Sworn's server.

    scripts/bf16_baseline.py --sworn target/release/sworn --clients 64 [--proofs]

Both have random weights, decode greedily, and count the prompts' time. It needs a GPU and PyTorch.
"""

import argparse
import json
import subprocess
import time

import torch
from torch.nn import functional

BLOCKS, WIDTH, HIDDEN, VOCABULARY = 32, 4096, 14336, 128256
HEADS, KEY_HEADS, CHANNELS = 32, 8, 128
PROMPTS_AT_ONCE = 8


def random(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda") * 0.02


def normed(x: torch.Tensor) -> torch.Tensor:
    """With no gain, which Sworn folds into the next matrix too."""
    return functional.rms_norm(x, (WIDTH,), eps=1e-5)


class Llama:
    def __init__(self, texts: int, context: int) -> None:
        self.embedding, self.head = random(VOCABULARY, WIDTH), random(VOCABULARY, WIDTH)
        fused = (HEADS + 2 * KEY_HEADS) * CHANNELS
        shapes = [(fused, WIDTH), (WIDTH, WIDTH), (2 * HIDDEN, WIDTH), (WIDTH, HIDDEN)]
        self.blocks = [[random(*shape) for shape in shapes] for _ in range(BLOCKS)]
        self.caches = [random(2, texts, KEY_HEADS, context, CHANNELS) for _ in range(BLOCKS)]
        self.columns = torch.arange(context, device="cuda")
        rates = 500000.0 ** (-torch.arange(0, CHANNELS, 2, device="cuda") / CHANNELS)
        angles = torch.outer(self.columns, rates).repeat(1, 2)
        self.turns = torch.stack([angles.cos(), angles.sin()]).bfloat16()

    def next_ids(self, ids: torch.Tensor, places: torch.Tensor, texts: slice) -> torch.Tensor:
        """For whole prompts, or for one token of each text."""
        x, (cosines, sines) = self.embedding[ids], self.turns[:, places]
        reached = self.columns <= places[:, None]
        for (inputs, output, up, down), cache in zip(self.blocks, self.caches, strict=True):
            heads = (normed(x) @ inputs.T).unflatten(2, (-1, CHANNELS)).transpose(1, 2)
            turning, values = heads.split([HEADS + KEY_HEADS, KEY_HEADS], 1)
            first, second = turning.chunk(2, -1)
            turned = turning * cosines + torch.cat([-second, first], -1) * sines
            queries, keys = turned.split([HEADS, KEY_HEADS], 1)
            cache[:, texts].index_copy_(3, places, torch.stack([keys, values]))
            attend = functional.scaled_dot_product_attention
            if len(places) > 1:
                mixed = attend(queries, keys, values, is_causal=True, enable_gqa=True)
            else:
                # The queries of one key are rows, so that each key is read once.
                grouped = queries.reshape(-1, KEY_HEADS, HEADS // KEY_HEADS, CHANNELS)
                mixed = attend(grouped, *cache[:, texts], reached).reshape(queries.shape)
            x = x + mixed.transpose(1, 2).flatten(2) @ output.T
            gate, raised = (normed(x) @ up.T).chunk(2, -1)
            x = x + (functional.silu(gate) * raised) @ down.T
        return (normed(x[:, -1:]) @ self.head.T).argmax(-1)


def bf16_seconds(clients: int, prompt_tokens: int, new_tokens: int) -> float:
    model = Llama(clients, prompt_tokens + new_tokens)
    prompts = torch.randint(VOCABULARY, (clients, prompt_tokens), device="cuda")
    last, place = prompts[:, :1].clone(), torch.tensor([prompt_tokens], device="cuda")

    def read_prompts() -> None:
        for first in range(0, clients, PROMPTS_AT_ONCE):
            some = slice(first, first + PROMPTS_AT_ONCE)
            last[some] = model.next_ids(prompts[some], model.columns[:prompt_tokens], some)

    def step() -> None:
        last.copy_(model.next_ids(last, place, slice(None)))
        place.add_(1)

    # A capture needs each kernel to have run.
    read_prompts()
    step()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        step()
    place.fill_(prompt_tokens)
    torch.cuda.synchronize()
    start = time.perf_counter()
    read_prompts()
    for _ in range(new_tokens - 1):
        graph.replay()
        last.cpu()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sworn", default="sworn", help="the command")
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--prompt-tokens", type=int, default=512)
    parser.add_argument("--new-tokens", type=int, default=512)
    parser.add_argument("--proofs", action="store_true", help="have each answer proved too")
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    seconds = bf16_seconds(options.clients, options.prompt_tokens, options.new_tokens)
    torch.cuda.empty_cache()
    rate = options.clients * options.new_tokens / seconds
    print(f"bf16 on {torch.cuda.get_device_name()}: {rate:.0f} tokens/s", flush=True)

    command = [options.sworn, "bench", "--json", "--device", "cuda", "--shape", "llama-3.1-8b"]
    for name in ("clients", "prompt_tokens", "new_tokens"):
        command += ["--" + name.replace("_", "-"), str(getattr(options, name))]
    command += ["--proofs"] * options.proofs
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout
    alone, served = map(json.loads, printed.splitlines())
    own, pause = served["served_tokens_a_second"], served["longest_pause_seconds"]
    print(f"Sworn: {own:.0f} tokens/s, with pauses of {pause:.2f} s at most")
    if proved := served["seconds_a_proved_answer"]:
        times = proved / (seconds / options.clients)
        print(f"a proved answer: {proved:.2f} s, or {times:.0f} times bf16's cost")
        print(f"its proof alone: {alone['prove_seconds']:.2f} s")


if __name__ == "__main__":
    main()
