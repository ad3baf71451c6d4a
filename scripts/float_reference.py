"""Runs a checkpoint in transformers, in float32."""

from pathlib import Path
from unittest import mock

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM

from family_configurations import LINEAR_FAMILIES

# A row is left aside if some router's last choice leads the next by less, in logits or affinities.
NEAR_TIE = 1e-3
# A norm follows each head of linear attention, and magnifies what a small one's inputs round.
NEAR_TIE_AFTER_LINEAR_ATTENTION = 3e-3


def model_class(config: transformers.PretrainedConfig) -> type[AutoModelForCausalLM]:
    loader: type[AutoModelForCausalLM] = AutoModelForCausalLM
    if hasattr(config, "vision_config"):
        loader = transformers.AutoModelForImageTextToText
    return loader


def load_floats(checkpoint: Path | str) -> transformers.PreTrainedModel:
    loader = model_class(AutoConfig.from_pretrained(checkpoint))
    return loader.from_pretrained(checkpoint, dtype=torch.float32).eval()


def float_logits(
    model: transformers.PreTrainedModel, ids: list[int], every: int = 1
) -> dict[str, torch.Tensor]:
    """The logits, and for a mixture a 1 for each row in which a router was nearly tied."""
    kept, leads, topk = torch.arange(every - 1, len(ids), every), [], torch.topk

    def watched_topk(merits: torch.Tensor, k: int, **options: int) -> object:
        if k < merits.shape[-1]:
            are_shares = torch.allclose(merits.sum(-1), torch.tensor(1.0))
            best = topk(merits.log() if are_shares else merits, k + 1).values
            leads.append(best[:, -2] - best[:, -1])
        return topk(merits, k, **options)

    with mock.patch("torch.topk", watched_topk):
        logits = model(torch.tensor([ids]), use_cache=False, logits_to_keep=kept).logits[0]
    if not leads:
        return {"logits": logits}
    is_linear = model.config.model_type.startswith(LINEAR_FAMILIES)
    least = NEAR_TIE_AFTER_LINEAR_ATTENTION if is_linear else NEAR_TIE
    return {"logits": logits, "tied": (torch.stack(leads).amin(0)[kept] < least).float()}
