"""Loading a model, and the ways to give it text."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, cast, overload

import torch

from streamcoref import snapshot
from streamcoref.corpora.tokens import join_tokens
from streamcoref.engine import Engine, Job, choose_device
from streamcoref.errors import InputError, ModelError
from streamcoref.mention_table import MentionTable
from streamcoref.model.folder import load_model
from streamcoref.results import Resolution, Update
from streamcoref.settings import DEFAULT_EVICTION, DEFAULT_LONG_TERM, DEFAULT_SLOTS, MAX_THREADS, Options, check_count
from streamcoref.stream import Chunk, Stream, feed_many
from streamcoref.text.aliases import AliasSource, as_table
from streamcoref.text.documents import Text, check_doc
from streamcoref.threads import one_core

__all__ = ["Resolver", "Text", "load"]

Spans = Sequence[tuple[int, int]]
Turns = Sequence[tuple[int, int, str]]


def load(
    model: str | os.PathLike[str] = "en",
    *,
    device: str = "auto",
    scheme: str | None = None,
    slots: int = DEFAULT_SLOTS,
    singletons: bool = False,
    eviction: str = DEFAULT_EVICTION,
    min_confidence: float = 0.0,
    long_term: int = DEFAULT_LONG_TERM,
    aliases: AliasSource | None = None,
    threads: int | None = None,
) -> "Resolver":
    """Load a shipped model, a model folder or a Hugging Face Hub id. docs/python.md describes the options."""
    if threads is not None:
        check_count("threads", threads, 1, MAX_THREADS)
    target, cores = choose_device(str(device)), threads or torch.get_num_threads()
    with one_core():
        engine = Engine(load_model(model), target, cores)
    scheme = scheme or engine.model.config.schemes[0]
    options = Options(scheme, slots, singletons, eviction, min_confidence, long_term, as_table(aliases))
    return Resolver(engine, options, partial(load, model, device=device, threads=threads))


class Resolver:
    """Safe to share between threads. It pickles as the arguments that loaded it."""

    def __init__(self, engine: Engine, options: Options, reload: Callable[..., "Resolver"] = load) -> None:
        self.engine, self.options, self._reload = engine, options, reload
        self.model_id, self.language = engine.model.id, engine.model.config.language
        self.schemes, self._script = engine.model.config.schemes, engine.model.config.script
        self.scheme, self.slots, self.singletons = options.scheme, options.slots, options.singletons
        self.max_snapshot_bytes = snapshot.max_bytes(options)
        if self.scheme not in self.schemes:
            raise ModelError(f"{self.model_id} has no scheme {self.scheme!r}: choose from {', '.join(self.schemes)}")

    def __reduce__(self) -> tuple[Callable[[], "Resolver"], tuple[()]]:
        return partial(self._reload, **vars(self.options)), ()

    def __repr__(self) -> str:
        return f"<Resolver {self.model_id}, {self.scheme}, {self.slots} slots, on {self.engine.device}>"

    def with_options(self, **options: Any) -> "Resolver":
        """A resolver that shares these weights, with another scheme or other settings of the memory."""
        options["aliases"] = as_table(options.get("aliases", self.options.aliases))
        return Resolver(self.engine, replace(self.options, **options), self._reload)

    def resolve(
        self,
        text: str | Sequence[str] | Sequence[Sequence[str]],
        *,
        doc: str | None = None,
        mentions: Spans | None = None,
        speakers: Turns | None = None,
        aliases: AliasSource | None = None,
    ) -> Resolution:
        """`text` may be a list of tokens or of sentences of tokens. Offsets are then into the result's `text`."""
        if isinstance(text, list | tuple):
            text = join_tokens(text).text
        (result,) = self.resolve_many([Text(cast(str, text), doc, mentions, speakers, aliases)])
        return result

    @overload
    def resolve_many(
        self, texts: Iterable[str | Text], *, return_errors: Literal[False] = False
    ) -> Iterator[Resolution]: ...
    @overload
    def resolve_many(
        self, texts: Iterable[str | Text], *, return_errors: bool
    ) -> Iterator[Resolution | InputError]: ...
    def resolve_many(
        self, texts: Iterable[str | Text], *, return_errors: bool = False
    ) -> Iterator[Resolution | InputError]:
        """Lazy, batched and in order. A bad text raises in its turn, or with `return_errors` yields its error."""
        if isinstance(texts, str | Text):
            raise InputError("resolve_many takes many texts: put this one in a list, or call resolve")
        return self._resolve_each(texts, return_errors)

    def _resolve_each(self, texts: Iterable[str | Text], return_errors: bool) -> Iterator[Resolution | InputError]:
        begun: deque[Text | InputError] = deque()
        failure: list[Exception] = []

        def jobs() -> Iterator[Job]:
            try:
                for item in texts:
                    try:
                        document = (item if isinstance(item, Text) else Text(item)).checked(self._script)
                        begun.append(document)
                    except InputError as error:
                        if not return_errors:
                            raise
                        document = Text("")  # holds the error's place in the queue
                        begun.append(error)
                    state = self.engine.new_state(document.doc, self.options, as_table(document.aliases))
                    yield from ((state, segment) for segment in document.segments(state.segmenter))
            except Exception as error:  # the documents before it still get their results
                failure.append(error)

        updates: list[Update] = []
        for update in self.engine.run(jobs(), self.scheme):
            updates.append(update)
            if update.final:
                source = begun.popleft()
                yield Resolution(source.text, updates) if isinstance(source, Text) else source
                updates = []
        if failure:
            raise failure[0]

    def stream(self, doc: str | None = None, *, aliases: AliasSource | None = None) -> Stream:
        check_doc(doc)
        return Stream(self.engine, self.options, self.engine.new_state(doc, self.options, as_table(aliases)))

    def feed_many(self, items: Iterable[tuple[Stream, Chunk]]) -> list[list[Update]]:
        """Feed chunks to this resolver's streams in shared batches. Returns the updates that each chunk completed."""
        return feed_many(self.engine, self.options, list(items))

    def restore(self, blob: bytes, buffer: bytes | None = None, *, aliases: AliasSource | None = None) -> Stream:
        """The stream that `to_bytes` saved, with the text of a later `buffer_to_bytes` if that is given."""
        with one_core():
            state, closed = snapshot.load(blob, buffer, as_table(aliases), self.engine, self.options)
        return Stream(self.engine, self.options, state, closed)

    def read_mentions(self, text: str, *, mentions: Spans | None = None, speakers: Turns | None = None) -> MentionTable:
        """The mentions alone, for another linker."""
        return MentionTable(self.engine, self.options, Text(text, None, mentions, speakers).checked(self._script))
