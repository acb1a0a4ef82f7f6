"""A document's mentions before any linking, for linkers other than the entity memory."""

import numpy as np
import torch

from streamcoref.engine import Engine
from streamcoref.memory.ledger import list_mentions
from streamcoref.memory.linker import pair_codes
from streamcoref.model.pairs import KEY_WIDTH
from streamcoref.results import TYPES
from streamcoref.settings import Options
from streamcoref.text.documents import Text
from streamcoref.text.records import CLUE, TRACE, Floats
from streamcoref.threads import one_core

_ROWS_AT_ONCE = 32


class MentionTable:
    def __init__(self, engine: Engine, options: Options, document: Text) -> None:
        self._engine, self._options = engine, options
        self._found = found = engine.read_document(document, options.scheme)
        self._traces = np.concatenate([np.empty(0, TRACE), *(part.traces for part in found)])
        clues = np.concatenate([np.empty(0, CLUE), *(part.clues for part in found)])
        self.mentions = [mention for part in found for mention in list_mentions(part, [1.0] * len(part.spans))]
        self.types = [TYPES[code] for code in clues["type"].tolist()]
        self.sentences = self._traces["sentence"].astype(np.int64) - 1
        self.speakers = self._traces["speaker"].astype(np.int64)

    @property
    def vectors(self) -> Floats:
        parts = [part.description.vector.numpy(force=True) for part in self._found]
        return np.concatenate(parts) if parts else np.empty((0, 0), np.float32)

    def pair_scores(self) -> tuple[Floats, Floats]:
        """Each mention's score with every earlier one, and its score for opening an entity."""
        count, linker = len(self.mentions), self._engine.linker
        scores = np.full((count, count), -np.inf, np.float32)
        if not count:
            return scores, np.empty(0, np.float32)
        with one_core():
            query = torch.cat([part.description.query for part in self._found])[None, :, :KEY_WIDTH]
            keys = torch.cat([part.description.key for part in self._found])[None, :, :KEY_WIDTH]
            empty = self._engine.new_state(None, self._options).memory.core
            codes = pair_codes([empty], [self._traces], linker.device)
            for start in range(0, count, _ROWS_AT_ONCE):
                stop = start + _ROWS_AT_ONCE
                block = codes[:, :, start:stop, :stop].contiguous()
                best = linker.scorer(query[:, start:stop], keys[:, :stop], block, linker.tables, shortlist=stop)
                columns, values = best.columns[0].numpy(force=True), best.scores[0].numpy(force=True)
                np.put_along_axis(scores[start:stop], columns, values, 1)
        return scores, np.concatenate([part.outlook[:, 0] for part in self._found])
