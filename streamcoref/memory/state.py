"""One stream's entity memory: the compiled tables, and their vectors on the model's device."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from streamcoref.memory._core import Core
from streamcoref.memory.tables import ENTITY, Rules
from streamcoref.model.pairs import KEY_WIDTH, MEAN_WIDTH
from streamcoref.settings import EVICTION_POLICIES, Options
from streamcoref.text.records import TRACE


def pool_size(slots: int) -> int:
    return 5 * slots // 2


def make_core(options: Options, retention: list[float], temperature: float, rules: Rules) -> Core:
    policy, pool = EVICTION_POLICIES.index(options.eviction), pool_size(options.slots)
    return Core(options.slots, pool, options.long_term, policy, retention, rules, temperature, options.min_confidence)


class Memory:
    def __init__(self, core: Core, device: torch.device) -> None:
        self.core = core
        # Vectors are rounded as they enter, so a snapshot holds them exactly.
        # NumPy's zeros take no memory until they are written.
        self.keys = torch.from_numpy(np.zeros((core.pool, KEY_WIDTH), np.int8)).to(device)
        self.scales = torch.from_numpy(np.zeros((core.pool, 1), np.float32)).to(device)
        self.means = torch.from_numpy(np.zeros((core.slots, MEAN_WIDTH), np.float16)).to(device)

    def live_vectors(self) -> list[Tensor]:
        pooled = len(self.core.exemplars)
        return [self.keys[:pooled], self.scales[:pooled], self.means[: self.core.active]]

    def dump_tables(self) -> list[Any]:
        core = self.core
        return [core.next_id, core.entities.tobytes(), core.exemplars.tobytes(), core.owners.tobytes()]

    def load_tables(self, state: list[Any]) -> None:
        next_id, entities, exemplars, owners = state
        tables = np.frombuffer(entities, ENTITY), np.frombuffer(exemplars, TRACE), np.frombuffer(owners, np.int32)
        self.core.load(next_id, *tables)

    def dump_vectors(self) -> list[bytes]:
        return [vectors.numpy(force=True).tobytes() for vectors in self.live_vectors()]

    def load_vectors(self, state: list[bytes]) -> None:
        for vectors, stored, dtype in zip(self.live_vectors(), state, "bfe", strict=True):
            vectors.copy_(torch.from_numpy(np.frombuffer(bytearray(stored), dtype).reshape(vectors.shape)))
