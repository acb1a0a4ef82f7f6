"""The output formats of `resolve`. Each turns steps into pieces of output."""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from streamcoref.cli.inputs import Source
from streamcoref.corpora import CorpusWriter, Document, with_entities
from streamcoref.output.edits import Rewritten
from streamcoref.output.page import page
from streamcoref.output.rewrite import Rewriter
from streamcoref.output.table import csv_text
from streamcoref.output.terminal import json_line, marked_text, safe_line
from streamcoref.results import Resolution, Update

if TYPE_CHECKING:
    from streamcoref.cli.feeding import Step

Steps = Iterable["Step"]


@dataclass(frozen=True)
class Options:
    scheme: str
    colour: bool
    several: bool  # whether the input may hold more than one document
    text_field: str
    descriptions: bool
    rewrite_confidence: float


def _results(steps: Steps) -> Iterator[tuple[Source, Resolution]]:
    pieces: list[str] = []
    updates: list[Update] = []
    for step in steps:
        pieces.append(step.text)
        updates += step.updates
        if step.last:
            if not step.failed:
                yield step.source, Resolution("".join(pieces), updates)
            pieces, updates = [], []


def _documents(steps: Steps) -> Iterator[tuple[Source, Iterator["Step"]]]:
    """Each document with its steps. Unlike `groupby`, this ends a document without waiting for the next."""
    rest = iter(steps)

    def own(step: "Step") -> Iterator["Step"]:
        yield step
        while not step.last:
            yield (step := next(rest))

    for first in rest:
        yield first.source, own(first)


def _heading(source: Source, number: int) -> str:
    return ("\n" if number else "") + f"==> {safe_line(source.id)} <==\n"


def _record(source: Source, **results: Any) -> str:
    """A JSON line with the input's other fields. One that has the name of a result moves aside."""
    record = {"id": source.id} | (source.fields or {})
    for key, value in results.items():
        aside = key
        while aside in record:
            aside = f"input_{aside}"
        if aside != key:
            record[aside] = record.pop(key)
        record[key] = value
    return json_line(record) + "\n"


def _text(steps: Steps, options: Options) -> Iterator[str]:
    for number, (source, result) in enumerate(_results(steps)):
        yield (_heading(source, number) if options.several else "") + marked_text(result, options.colour)


def _json(steps: Steps, options: Options) -> Iterator[str]:
    for source, result in _results(steps):
        made_text = {"text": result.text} if source.labelled and source.labelled.tokens else {}  # for the offsets
        yield _record(source, **made_text, entities=[entity.to_dict() for entity in result.entities])


def _updates(steps: Steps, options: Options) -> Iterator[str]:
    for step in steps:
        yield "".join(json_line(update.to_dict()) + "\n" for update in step.updates)


def _rewrite(steps: Steps, options: Options) -> Iterator[str]:
    for number, (source, own) in enumerate(_documents(steps)):
        rewriter = Rewriter(descriptions=options.descriptions, min_confidence=options.rewrite_confidence)
        if source.fields is None and options.several:
            yield _heading(source, number)
        segments: list[Rewritten] = []
        for step in own:
            rewriter.feed(step.text)
            if source.fields is None:
                yield "".join(map(rewriter.apply, step.updates))
            else:
                segments += map(rewriter.apply, step.updates)
        if source.fields is not None and not step.failed:
            edits = [edit._asdict() for segment in segments for edit in segment.edits]
            yield _record(source, **{options.text_field: "".join(segments), "edits": edits})


def _html(steps: Steps, options: Options) -> Iterator[str]:
    return page(result for _, result in _results(steps))


def _csv(steps: Steps, options: Options) -> Iterator[str]:
    return csv_text(result for _, result in _results(steps))


def _corpus(corpus_format: str, steps: Steps, options: Options) -> Iterator[str]:
    buffer = io.StringIO()
    writer = CorpusWriter(corpus_format, buffer)
    for source, result in _results(steps):
        document = source.labelled or Document(source.id, result.text)
        writer.write(with_entities(document, result.entities, options.scheme))
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


FORMATS: dict[str, Callable[[Steps, Options], Iterator[str]]] = {
    "text": _text,
    "json": _json,
    "updates": _updates,
    "rewrite": _rewrite,
    "html": _html,
    "csv": _csv,
} | {name: partial(_corpus, name) for name in ("conll", "conllu", "e2e")}
