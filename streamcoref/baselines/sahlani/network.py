"""The pair network, the scorer of pairs of clusters, and their file."""

from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from streamcoref.baselines.sahlani.features import Pairs
from streamcoref.baselines.sahlani.reading import WIDTH
from streamcoref.errors import ModelError
from streamcoref.model.encoder import CPU_HAS_BF16
from streamcoref.model.folder import SHIPPED
from streamcoref.model.layers import Dropout, Linear
from streamcoref.text.records import Ints

FORMAT = "1"
FILE = "sahlani.safetensors"
MENTION_WIDTH = 32


class Network(nn.Module):
    """`aliases` holds the alias keys that training saw."""

    used: Tensor

    def __init__(self, features: int, aliases: frozenset[int]) -> None:
        super().__init__()
        self.aliases = aliases
        # A feature that training never saw, such as paragraphs in a corpus without any, would meet random weights.
        self.register_buffer("used", torch.ones(features))
        self.mention = nn.Sequential(Dropout(0.3), Linear(2 * WIDTH, MENTION_WIDTH), Dropout(0.3))
        self.hidden = nn.Sequential(
            *(Linear(features + 2 * MENTION_WIDTH, 800), nn.ReLU()),
            *(Linear(800, 400), nn.ReLU()),
            *(Linear(400, 400), nn.ReLU()),
        )
        self.pair, self.cluster = Linear(400, 1), Linear(400, 1)

    def forward(self, pairs: Pairs, rows: Ints) -> Tensor:
        """The last hidden layer for some of the pairs."""
        mentions, places = np.unique(np.stack([pairs.earlier[rows], pairs.later[rows]], 1), return_inverse=True)
        vectors = self.mention(pairs.vectors[mentions])[places.reshape(-1, 2)].flatten(1)
        inputs = torch.cat([pairs.features[rows] * self.used, vectors], 1)
        with torch.autocast("cpu", enabled=self.training and CPU_HAS_BF16):
            hidden: Tensor = self.hidden(inputs)
        return hidden.float()


def save_network(network: Network, folder: Path) -> None:
    stored = {name: weight.half() for name, weight in network.state_dict().items()}
    stored["aliases"] = torch.tensor(sorted(network.aliases), dtype=torch.int64)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{FILE}.new").write_bytes(save(stored, {"streamcoref_sahlani_format": FORMAT}))
    (folder / f"{FILE}.new").replace(folder / FILE)


def load_network(folder: Path | None = None) -> Network:
    """By default, the shipped one."""
    path = (folder or SHIPPED / "sahlani") / FILE
    if not path.is_file():
        raise ModelError(f"there is no {path}: give a folder that `streamcoref train --linker sahlani` wrote")
    try:
        with safe_open(path, "pt") as file:
            version = (file.metadata() or {}).get("streamcoref_sahlani_format")
            stored = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if version != FORMAT:
            raise ValueError(f"it has format {version}, and this streamcoref reads format {FORMAT}")
        with torch.device("meta"):
            network = Network(len(stored["used"]), frozenset(stored.pop("aliases").tolist()))
        network.load_state_dict({name: weight.float() for name, weight in stored.items()}, assign=True)
    except (ValueError, LookupError, RuntimeError, SafetensorError) as error:
        raise ModelError(f"cannot load {path}: {' '.join(str(error).split())}") from error
    return network.requires_grad_(False).eval()
