"""`nlp.add_pipe("streamcoref")`. spaCy imports this whenever it makes a pipeline, so torch is imported late."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from spacy.language import Language
from spacy.tokens import Doc, SpanGroup

from streamcoref.results import DEFAULT_REWRITE_CONFIDENCE, Resolution
from streamcoref.settings import DEFAULT_SLOTS

if TYPE_CHECKING:
    from streamcoref.resolver import Resolver

_SPAN_PREFIX = "coref_clusters_"


class CorefComponent:
    def __init__(self, resolver: "Resolver", descriptions: bool, rewrite_confidence: float) -> None:
        self.resolver = resolver
        self._descriptions, self._rewrite_confidence = descriptions, rewrite_confidence

    def __call__(self, doc: Doc) -> Doc:
        return self._annotate(doc, self.resolver.resolve(doc.text))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        rest = iter(docs)
        while batch := list(islice(rest, batch_size)):
            yield from map(self._annotate, batch, self.resolver.resolve_many(doc.text for doc in batch))

    def _annotate(self, doc: Doc, result: Resolution) -> Doc:
        for key in [key for key in doc.spans if key.startswith(_SPAN_PREFIX)]:
            del doc.spans[key]
        for number, entity in enumerate(result.entities, 1):
            spans = (doc.char_span(mention.start, mention.end, alignment_mode="expand") for mention in entity.mentions)
            doc.spans[f"{_SPAN_PREFIX}{number}"] = SpanGroup(
                doc,
                name=f"{_SPAN_PREFIX}{number}",
                attrs={"name": entity.name, "type": entity.type},
                spans=[span for span in spans if span is not None],
            )
        doc._.coref_clusters = result.clusters()
        if self.resolver.language == "en":
            rewritten = result.rewrite(descriptions=self._descriptions, min_confidence=self._rewrite_confidence)
            doc._.resolved_text = str(rewritten)
        return doc


for _extension in "coref_clusters", "resolved_text":
    if not Doc.has_extension(_extension):
        Doc.set_extension(_extension, default=None)


@Language.factory(
    "streamcoref",
    assigns=["doc.spans", "doc._.coref_clusters", "doc._.resolved_text"],
    default_config={
        "model": "en",
        "device": "auto",
        "scheme": None,
        "slots": DEFAULT_SLOTS,
        "singletons": False,
        "threads": None,
        "descriptions": False,
        "rewrite_confidence": DEFAULT_REWRITE_CONFIDENCE,
    },
)
def make_component(
    nlp: Language,
    name: str,
    model: str,
    device: str,
    scheme: str | None,
    slots: int,
    singletons: bool,
    threads: int | None,
    descriptions: bool,
    rewrite_confidence: float,
) -> CorefComponent:
    from streamcoref.resolver import load

    resolver = load(model, device=device, scheme=scheme, slots=slots, singletons=singletons, threads=threads)
    return CorefComponent(resolver, descriptions, rewrite_confidence)
