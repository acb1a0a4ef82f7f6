"""Model folders: config.json, model.safetensors and, unless the model borrows a Hub encoder, tokenizer.json."""

import hashlib
import json
import mmap
import os
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from tokenizers import Tokenizer

from streamcoref.errors import ModelError
from streamcoref.model.adapters import borrowed_weights
from streamcoref.model.config import Base, ModelConfig
from streamcoref.model.hub import encoder_checksum, encoder_weights, fetch
from streamcoref.model.network import Network
from streamcoref.model.quantization import quantize_rows
from streamcoref.text.vocabulary import Vocabulary

FORMAT = 1
SMALLEST_ROUNDED = 1 << 14  # matrices from this size on are stored as int8, with a scale for each row
SHIPPED = Path(__file__).parents[1] / "models"


@dataclass
class Model:
    config: ModelConfig
    network: Network
    vocabulary: Vocabulary
    id: str = ""  # the name, and a checksum of the files


def find_folder(model: str | os.PathLike[str]) -> Path:
    shipped = {config.parent.name: config.parent for config in sorted(SHIPPED.glob("*/config.json"))}
    if isinstance(model, str) and model in shipped:
        return shipped[model]
    name = os.fspath(model)
    return fetch(name, None, f"unknown model {name!r}: give {', '.join(shipped)}, a model folder or a Hugging Face id")


def load_model(model: str | os.PathLike[str]) -> Model:
    """The model in float32 on the CPU."""
    folder = find_folder(model)
    try:
        return _read_folder(folder)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        cause = " ".join(str(error).split())
        raise ModelError(f"cannot load the model {os.fspath(model)}: {cause}") from error


def _read_folder(folder: Path) -> Model:
    settings = json.loads((folder / "config.json").read_bytes())
    version = settings.pop("streamcoref_format", None)
    if version is None:
        raise ValueError("its config.json was not written by `streamcoref train`")
    if version != FORMAT:
        raise ValueError(f"it has format {version}, so it needs a newer streamcoref")
    config = ModelConfig.from_dict(settings)
    encoder_folder = _find_base(config.base) if config.base else folder
    weights = encoder_weights(encoder_folder, config.encoder) if config.base else {}
    tokenizer = (encoder_folder / "tokenizer.json").read_bytes()
    checksum = hashlib.sha256(json.dumps(settings).encode() + tokenizer)
    # Read whole: once glibc has freed a block this large, it stops unmapping each layer's buffers, which costs 7%.
    checksum.update((folder / "model.safetensors").read_bytes())
    stored = load_file(folder / "model.safetensors")
    for name, weight in sorted(stored.items()):
        if weight.dtype == torch.int8:
            weights[name] = _as_float(weight, stored[f"{name}.scale"])
        elif not name.endswith(".scale"):
            weights[name] = weight.to(torch.float32, copy=True)  # lets go of the mapped file
    with torch.device("meta"):
        network = Network(config)
    network.load_state_dict(weights, assign=True)
    vocabulary = Vocabulary(Tokenizer.from_buffer(tokenizer))
    return Model(config, network.eval(), vocabulary, f"{config.name}@{checksum.hexdigest()[:8]}")


def _as_float(values: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    """In pages of its own. Most are dropped for int8 at once, and the heap would keep a varying share of them."""
    pages = mmap.mmap(-1, 4 * values.numel(), access=mmap.ACCESS_COPY)
    return torch.frombuffer(pages, dtype=torch.float32).view(values.shape).copy_(values).mul_(scales)


def _find_base(base: Base) -> Path:
    folder = fetch(base.id, base.revision, f"its encoder {base.id} cannot be fetched")
    if encoder_checksum(folder) != base.checksum:
        raise ValueError(f"the encoder in {folder} is not the one that it was trained on")
    return folder


def save_model(model: Model, folder: Path) -> None:
    stored, borrowed = {}, borrowed_weights(model.network)
    for name, weight in model.network.state_dict().items():
        if name in borrowed:
            continue
        stored[name] = weight.detach().float().cpu()
        if weight.numel() >= SMALLEST_ROUNDED:
            stored[name], stored[f"{name}.scale"] = quantize_rows(stored[name])
    settings = json.dumps({"streamcoref_format": FORMAT} | asdict(model.config), indent=2) + "\n"
    files = {"config.json": settings.encode(), "model.safetensors": save(stored)}
    if not borrowed:
        files["tokenizer.json"] = model.vocabulary.tokenizer.to_str().encode()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / f"{name}.new").write_bytes(content)
    for name in files:
        (folder / f"{name}.new").replace(folder / name)
