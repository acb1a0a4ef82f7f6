"""The one loop behind every interface: segments of any streams in, their updates out, in the same order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import torch

from streamcoref.errors import ModelError
from streamcoref.memory.ledger import Ledger
from streamcoref.memory.linker import Linker
from streamcoref.memory.state import Memory, make_core
from streamcoref.memory.tables import Rules
from streamcoref.model.adapters import merge_adapters
from streamcoref.model.folder import Model
from streamcoref.model.quantization import cpu_has, use_int8
from streamcoref.model.reader import Mentions, read
from streamcoref.results import Update
from streamcoref.settings import Options
from streamcoref.text.aliases import Aliases
from streamcoref.text.documents import Text
from streamcoref.text.segments import Segment, Segmenter
from streamcoref.threads import map_ahead, one_core

GPU_BATCH = 256  # windows
Item = TypeVar("Item")


@dataclass
class State:
    """All that is known of one document."""

    doc: str | None
    segmenter: Segmenter
    memory: Memory
    ledger: Ledger
    own_aliases: str  # the checksum of a table given for this document alone
    segment: int = 0


Job = tuple[State, Segment]


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = name.partition(":")
    if name != "cpu" and (kind != "cuda" or not (index or "0").isdecimal()):
        raise ModelError(f"unknown device {name!r}: choose auto, cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise ModelError(f"torch finds no device {name!r} on this machine: choose auto or cpu")
    return torch.device(kind, int(index or 0)) if kind == "cuda" else torch.device(kind)


class Engine:
    """Takes over `model`, and converts it for the device. `exact` keeps float32, to check the faster types against."""

    def __init__(self, model: Model, device: torch.device, threads: int, *, exact: bool = False) -> None:
        self.model, self.device, self.rules = model, device, Rules()
        merge_adapters(model.network)
        network = model.network.requires_grad_(False).to(device)
        self.retention = network.retention.tolist()
        network.encoder.exact = exact
        if device.type == "cuda":
            self.batch, self.threads = GPU_BATCH, min(threads, 2)
            if not exact:
                network.encoder.to(torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.half)
        else:
            # A window is read alone, so every shape, and with it every rounding, depends on that window only.
            self.batch, self.threads = 1, threads
            if not exact and cpu_has("avx512_vnni"):  # elsewhere torch's int8 product is slower than float32
                use_int8(network)
        self.linker = Linker(network.pairs, device)

    def new_segmenter(self) -> Segmenter:
        return Segmenter(self.model.vocabulary, self.model.config.windows)

    def new_state(self, doc: str | None, options: Options, aliases: Aliases | None = None) -> State:
        core = make_core(options, self.retention, self.model.config.temperature, self.rules)
        ledger = Ledger(options.singletons, tuple(filter(None, (aliases, options.aliases))))
        return State(doc, self.new_segmenter(), Memory(core, self.device), ledger, aliases.checksum if aliases else "")

    def read(self, segments: Sequence[Segment], scheme: str) -> list[Mentions | None]:
        """The mentions of each segment, or None where it has none."""
        worded = [segment for segment in segments if len(segment.tokens)]
        with one_core():
            found = read(self.model.network, self.model.config, self.device, worded, scheme) if worded else []
        by_segment = {id(mentions.segment): mentions for mentions in found if len(mentions.spans)}
        return [by_segment.get(id(segment)) for segment in segments]

    def read_document(self, document: Text, scheme: str) -> list[Mentions]:
        segments = document.segments(self.new_segmenter())
        batches = map_ahead(lambda batch: self.read(batch, scheme), self._batches(segments), self.threads)
        return [mentions for _, found in batches for mentions in found if mentions is not None]

    def _batches(self, items: Iterable[Item]) -> Iterator[list[Item]]:
        queue = iter(items)
        return iter(lambda: list(islice(queue, self.batch)), [])

    def run(self, jobs: Iterable[Job], scheme: str) -> Iterator[Update]:
        """Reads ahead of the linking, within one stream and across streams, by a bounded number of segments."""
        batches = self._batches(jobs)
        for batch, found in map_ahead(lambda jobs: self.read([job[1] for job in jobs], scheme), batches, self.threads):
            yield from self._link(batch, found)

    def _link(self, batch: list[Job], found: list[Mentions | None]) -> list[Update]:
        updates = []
        rounds: dict[int, list[tuple[State, Mentions, Update]]] = {}  # each holds at most one segment of a stream
        depths: dict[int, int] = {}
        for (state, segment), mentions in zip(batch, found, strict=True):
            end, final = segment.start + len(segment.text), segment.reason is not None
            update = Update(state.doc, self.model.id, state.segment, segment.start, end, final, reason=segment.reason)
            updates.append(update)
            state.segment += 1
            if mentions is not None:
                if state.ledger.aliases:
                    state.ledger.mark_aliases(mentions)
                depths[id(state)] = depth = depths.get(id(state), 0) + 1
                rounds.setdefault(depth, []).append((state, mentions, update))
        for members in rounds.values():
            with one_core():
                decided = self.linker.step([state.memory for state, _, _ in members], [item[1] for item in members])
            for (state, mentions, update), decisions in zip(members, decided, strict=True):
                state.ledger.report(mentions, decisions, update)
        return updates
