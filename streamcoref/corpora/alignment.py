"""Which response document answers which key document, and where its mentions lie in the key's text."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from streamcoref.corpora.document import Document, Span
from streamcoref.errors import InputError

# Offsets, in the form of `Source.mentions`.
Place = tuple[int, ...]


def _spaced(document: Document) -> str:
    """A byte-order mark that strayed into a word counts as spacing."""
    return document.text.replace("\ufeff", " ")


def _letters(document: Document) -> str:
    return "".join(_spaced(document).split())


def pair_documents(keys: Sequence[Document], responses: Sequence[Document]) -> list[Document | None]:
    """Each key's response: by id, and by text where ids repeat or differ."""
    if len(keys) == len(responses) == 1:
        return list(responses)
    paired: list[Document | None] = [None] * len(keys)
    free = dict(enumerate(responses))
    signs: list[Callable[[Document], Hashable]] = [
        lambda document: (document.id, _letters(document)),
        lambda document: (document.id,),
        _letters,
    ]
    for sign in signs:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for number, response in free.items():
            waiting[sign(response)].append(number)
        for index, key in enumerate(keys):
            if paired[index] is None and (mark := sign(key)) and waiting[mark]:
                paired[index] = free.pop(waiting[mark].popleft())
    return paired


def places(document: Document, scheme: str | None) -> Sequence[Sequence[Place]]:
    """The document's clusters, with the mentions that no span describes."""
    if document.source and document.source.mentions and document.as_read(scheme):
        return document.source.mentions
    return document.clusters[document.scheme(scheme)]


def answer(key: Document, response: Document, scheme: str | None) -> tuple[list[list[Place]], dict[Place, Place]]:
    """The response's clusters and heads, in offsets of the key's text."""
    predicted = response.source.predicted if response.source else None
    clusters = places(response, scheme) if predicted is None else predicted
    move = _mover(key, response)

    def moved(place: Place) -> Place:
        if place[0] == place[1]:  # an empty node, which follows the word that ends there
            offset = move((place[0] - 1, place[0]))[1] if place[0] else 0
            return offset, offset, *place[2:]
        return tuple(offset for span in zip(place[::2], place[1::2], strict=True) for offset in move(span))

    heads = {moved(place): moved(head) for place, head in response.heads.items()}
    return [[moved(place) for place in cluster] for cluster in clusters], heads


def _mover(key: Document, response: Document) -> Callable[[Span], Span]:
    mismatch = f"{response.origin}: document {response.id!r} is not the key's ({key.origin})"
    for quoting, quoted in ((response, key), (key, response)):
        if quoting.excerpts is not None and quoted.excerpts is None:
            for (start, end), text in quoting.excerpts.items():
                if quoted.text[start:end] != text:
                    raise InputError(
                        f"{mismatch}: at {start} they have {text!r:.40} and {quoted.text[start:end]!r:.40}"
                    )
    if response.excerpts is not None or key.excerpts is not None or response.text == key.text:
        return lambda span: span
    if _letters(key) == _letters(response):
        ours, theirs = (np.flatnonzero([not letter.isspace() for letter in _spaced(side)]) for side in (key, response))

        def by_letters(span: Span) -> Span:
            first, stop = np.searchsorted(theirs, span)
            if first == stop:
                raise InputError(f"{response.origin}: the mention {span} holds only spaces")
            return int(ours[first]), int(ours[stop - 1]) + 1

        return by_letters
    if not (key.tokens and response.tokens):
        raise InputError(f"{mismatch}: their texts differ in more than spacing")
    key_tokens, tokens = key.tokens, response.tokens
    if len(tokens.words) != len(key_tokens.words):
        raise InputError(f"{mismatch}: it has {len(tokens.words)} tokens, and the key {len(key_tokens.words)}")
    return lambda span: key_tokens.char_span(*tokens.token_span(*span))
