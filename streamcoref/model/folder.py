"""Model folders: config.json, model.safetensors and tokenizer.json."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from tokenizers import Tokenizer

from streamcoref.errors import ModelError
from streamcoref.model.config import ModelConfig
from streamcoref.model.network import Network
from streamcoref.model.quantization import SMALLEST_QUANTIZED, quantize_rows
from streamcoref.text.vocabulary import Vocabulary

FORMAT = 1
FILES = ("config.json", "model.safetensors", "tokenizer.json")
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
    if Path(model).is_dir():
        return Path(model)
    name = os.fspath(model)
    unknown = f"unknown model {name!r}: give {', '.join(shipped)}, a model folder or a Hugging Face Hub id"
    if name.count("/") != 1 or name[0] in "./~":
        raise ModelError(unknown)
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=list(FILES)))
    except Exception as error:  # the Hub client has no one base class for its errors
        raise ModelError(f"{unknown} (the Hub: {type(error).__name__})") from error


def load_model(model: str | os.PathLike[str]) -> Model:
    """The model in float32 on the CPU."""
    folder = find_folder(model)
    try:
        contents = [(folder / name).read_bytes() for name in FILES]
        settings = json.loads(contents[0])
        version = settings.pop("streamcoref_format", None)
        if version is None:
            raise ValueError("config.json was not written by `streamcoref train`")
        if version != FORMAT:
            raise ValueError(f"it has format {version}, so it needs a newer streamcoref")
        config = ModelConfig.from_dict(settings)
        stored = load(contents[1])
        with torch.device("meta"):
            network = Network(config)
        weights = {name: stored[name].float().mul_(stored.get(f"{name}.scale", 1)) for name in network.state_dict()}
        network.load_state_dict(weights, assign=True)
        vocabulary = Vocabulary(Tokenizer.from_buffer(contents[2]))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError) as error:
        cause = " ".join(str(error).split())
        raise ModelError(f"{os.fspath(model)} is not a usable streamcoref model: {cause}") from error
    checksum = hashlib.sha256()
    for content in contents:
        checksum.update(content)
    return Model(config, network.eval(), vocabulary, f"{config.name}@{checksum.hexdigest()[:8]}")


def save_model(model: Model, folder: Path) -> None:
    stored = {}
    for name, weight in model.network.state_dict().items():
        stored[name] = weight.detach().float().cpu()
        if weight.numel() >= SMALLEST_QUANTIZED:
            stored[name], stored[f"{name}.scale"] = quantize_rows(stored[name])
    settings = json.dumps({"streamcoref_format": FORMAT} | asdict(model.config), indent=2) + "\n"
    contents = settings.encode(), save(stored), model.vocabulary.tokenizer.to_str().encode()
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in zip(FILES, contents, strict=True):
        (folder / f"{name}.new").write_bytes(content)
    for name in FILES:
        (folder / f"{name}.new").replace(folder / name)
