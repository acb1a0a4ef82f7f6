"""Pretrained encoders from the Hugging Face Hub, or from a folder like its repositories."""

import hashlib
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor
from tqdm import tqdm

from streamcoref.errors import ModelError
from streamcoref.model.config import EncoderConfig

ENCODER_FILES = ("config.json", "model.safetensors", "tokenizer.json")
_LAYER_PARTS = {
    "attention_in": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention_out": ("attention.output.dense",),
    "attention_norm": ("attention.output.LayerNorm",),
    "expand": ("intermediate.dense",),
    "contract": ("output.dense",),
    "output_norm": ("output.LayerNorm",),
}


class _NoProgress(tqdm):  # type: ignore[misc]
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"disable": True})


def fetch(name: str, revision: str | None, complaint: str) -> Path:
    """The folder `name`, or the Hub repository of that id."""
    if Path(name).is_dir():
        return Path(name)
    if name.count("/") != 1 or name[0] in "./~":
        raise ModelError(complaint)
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(name, revision=revision, allow_patterns=list(ENCODER_FILES), tqdm_class=_NoProgress)
        )
    except Exception as error:  # the Hub client has no one base class for its errors
        raise ModelError(f"{complaint} (the Hub: {type(error).__name__})") from error


def encoder_checksum(folder: Path) -> str:
    digests = []
    for name in ENCODER_FILES[1:]:
        with (folder / name).open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(digests)).hexdigest()


def encoder_weights(folder: Path, config: EncoderConfig) -> dict[str, Tensor]:
    """A BERT or RoBERTa checkpoint under the names of `Network`."""
    with safe_open(folder / "model.safetensors", "pt") as stored:
        names = {
            name.removeprefix("bert.").removeprefix("roberta.").replace("gamma", "weight").replace("beta", "bias"): name
            for name in stored.keys()  # noqa: SIM118
        }

        def joined(*parts: str) -> Tensor:
            return torch.cat([stored.get_tensor(names[part]) for part in parts]).float()

        # RoBERTa's first positions are for padding, and every input has the first token type.
        positions = joined("embeddings.position_embeddings.weight")[-config.positions :]
        weights = {
            "encoder.subwords.weight": joined("embeddings.word_embeddings.weight"),
            "encoder.positions.weight": positions + joined("embeddings.token_type_embeddings.weight")[0],
        }
        for kind in ("weight", "bias"):
            weights[f"encoder.norm.{kind}"] = joined(f"embeddings.LayerNorm.{kind}")
            for layer in range(config.layers):
                for ours, theirs in _LAYER_PARTS.items():
                    parts = (f"encoder.layer.{layer}.{part}.{kind}" for part in theirs)
                    weights[f"encoder.layers.{layer}.{ours}.{kind}"] = joined(*parts)
    return weights
