"""JSON Lines: streamcoref's own corpus format, the output of `resolve --format json`, and e2e-coref's."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from streamcoref.corpora.document import UNNAMED, Clusters, Document, Source, speaker_turns, token_speakers
from streamcoref.corpora.lines import Lines, Malformed
from streamcoref.corpora.tokens import join_tokens
from streamcoref.corpora.writing import NO_SPEAKER, tokenized
from streamcoref.errors import InputError

VERSION = 1
_DETAILS = ("corpus", "split", "language")

Record = dict[str, Any]


def read_jsonl(lines: Lines, name: str, scheme: str) -> Iterator[Document]:
    for number, line in lines:
        if not line.strip():
            continue
        try:
            document = from_record(json.loads(line), scheme, default_id=f"{name}:{number}")
        except json.JSONDecodeError as error:
            cause = f"not JSON ({error.msg} at column {error.colno}); each line must hold one whole document"
            raise Malformed(name, number, cause) from None
        except (ValueError, RecursionError) as error:
            raise Malformed(name, number, error) from None
        document.origin = f"{name}, line {number}"
        yield document


def from_record(record: object, scheme: str = UNNAMED, *, default_id: str = "") -> Document:
    """A document from one decoded line of any of the three kinds."""
    if not isinstance(record, dict):
        raise InputError("a document must be a JSON object")
    identifier = str(record.get("id", record.get("doc_key", default_id)))
    # `resolve` passes its input's fields on, so its answer may stand beside the key's own clusters.
    if _has_entities(record) and ("text" in record or "sentences" not in record):
        document = _from_entities(identifier, record, scheme)
    elif "sentences" in record and not ("text" in record and isinstance(record.get("clusters"), dict)):
        document = _from_sentences(identifier, record, scheme)
    else:
        document = _from_text(identifier, record, scheme)
    for key in _DETAILS:
        setattr(document, key, None if record.get(key) is None else str(record[key]))
    try:
        (document.id + document.text).encode()
    except UnicodeEncodeError:
        raise InputError("holds a lone surrogate (half of a \\u pair), which is not text") from None
    return document


def _has_entities(record: Record) -> bool:
    entities = record.get("entities")
    return isinstance(entities, list) and all(isinstance(entity, dict) and "mentions" in entity for entity in entities)


def _from_text(identifier: str, record: Record, scheme: str) -> Document:
    text = record.get("text")
    if not isinstance(text, str):
        raise InputError('a document needs "text", a string, or "sentences", lists of tokens')
    if record.get("v", VERSION) != VERSION:
        raise InputError(f"format version {record['v']!r} is not {VERSION}; a newer streamcoref may read it")
    clusters = {key: _clusters(value, len(text)) for key, value in _by_scheme(record.get("clusters"), scheme).items()}
    types = _by_scheme(record.get("types"), scheme)
    for key, labels in types.items():
        parallel = isinstance(labels, list) and key in clusters and len(labels) == len(clusters[key])
        if not parallel or not all(isinstance(label, str | None) for label in labels):
            raise InputError(f'"types" must give a string or null for each cluster of {key!r}')
    speakers = record.get("speakers") or []
    if not isinstance(speakers, list):
        raise InputError('"speakers" must be a list of [start, end, name]')
    for turn in speakers:
        match turn:
            case [int(start), int(end), str()] if 0 <= start <= end <= len(text):
                pass
            case _:
                raise InputError(f"speaker turn {turn!r:.60} is not [start, end, name] within the text")
    return Document(identifier, text, clusters, types, [tuple(turn) for turn in speakers])


def _by_scheme(value: object, scheme: str) -> dict[str, Any]:
    return {} if value is None else value if isinstance(value, dict) else {scheme: value}


def _clusters(value: object, length: int, *, inclusive: bool = False) -> Clusters:
    """Checked spans, end exclusive."""
    if not isinstance(value, list) or not all(isinstance(cluster, list) and cluster for cluster in value):
        raise InputError('"clusters" must be a list of clusters, each a list of one or more [start, end]')
    for cluster in value:
        for mention in cluster:
            match mention:
                case [int(start), int(end)] if 0 <= start < end + inclusive <= length:
                    pass
                case _:
                    shape = f"[first, last] of the {length} tokens" if inclusive else "[start, end] within the text"
                    raise InputError(f"mention {mention!r:.60} is not {shape}, in integers")
    return [[(start, end + inclusive) for start, end in cluster] for cluster in value]


def _from_entities(identifier: str, record: Record, scheme: str) -> Document:
    if "segment" in record:
        raise InputError("this is an update, not a document; resolve with --format json")
    try:
        entities = record["entities"]
        mentions = [mention for entity in entities for mention in entity["mentions"]]
        spans = [[[mention["start"], mention["end"]] for mention in entity["mentions"]] for entity in entities]
        excerpts = {(mention["start"], mention["end"]): mention["text"] for mention in mentions if "text" in mention}
        types = [entity.get("type") for entity in entities]
    except (KeyError, TypeError):
        raise InputError('each of "entities" needs "mentions", each with "start" and "end"') from None
    if "text" in record:
        return _from_text(identifier, record | {"clusters": spans, "types": types}, scheme)
    return Document(identifier, "", {scheme: _clusters(spans, 2**63)}, {scheme: types}, excerpts=excerpts)


def _from_sentences(identifier: str, record: Record, scheme: str) -> Document:
    sentences = record["sentences"]
    if not isinstance(sentences, list) or not all(isinstance(sentence, list) for sentence in sentences):
        raise InputError('"sentences" must be a list of sentences, each a list of tokens')
    if "subtoken_map" in record:
        raise InputError('"sentences" holds subwords ("subtoken_map" is there); give the file with whole words')
    rows = record.get("speakers") or [["-"] * len(sentence) for sentence in sentences]
    lengths = [len(row) if isinstance(row, list) else None for row in rows] if isinstance(rows, list) else None
    if lengths != [len(sentence) for sentence in sentences]:
        raise InputError('"speakers" must have the shape of "sentences": a name for each token')
    turns = {number for number in range(1, len(rows)) if rows[number][:1] != rows[number - 1][-1:]}
    tokens = join_tokens(sentences, paragraphs=turns)
    names = [None if name is None or str(name) in NO_SPEAKER else str(name) for row in rows for name in row]
    document = Document(identifier, tokens.text, speakers=speaker_turns(tokens, names), tokens=tokens)

    def offsets(key: str) -> Clusters:
        clusters = _clusters(record[key], len(tokens.words), inclusive=True)
        return [[tokens.char_span(*span) for span in cluster] for cluster in clusters]

    if "clusters" in record:
        document.clusters[scheme] = offsets("clusters")
    predicted = offsets("predicted_clusters") if "predicted_clusters" in record else None
    document.source = Source("e2e", record=record, predicted=predicted)
    return document


def write_jsonl(documents: Iterable[Document], file: TextIO) -> None:
    """streamcoref's own format, with every scheme."""
    for document in documents:
        details = {key: getattr(document, key) for key in _DETAILS if getattr(document, key) is not None}
        record = {"v": VERSION, "id": document.id, **details, "text": document.text, "clusters": document.clusters}
        extras = {key: getattr(document, key) for key in ("types", "speakers") if getattr(document, key)}
        file.write(json.dumps(record | extras, ensure_ascii=False) + "\n")


def write_e2e(documents: Iterable[Document], file: TextIO, *, scheme: str | None = None) -> None:
    """`sentences`, `speakers` and `clusters` of [first, last] tokens. A line that was read keeps its other keys."""
    for document in documents:
        tokens, clusters = tokenized(document, scheme)
        if document.source and document.source.format == "e2e":
            record = dict(document.source.record)
            if document.source.predicted is None:
                record.pop("predicted_clusters", None)
        else:
            names = token_speakers(tokens, document.speakers)
            record = {
                "doc_key": document.id,
                "sentences": [[tokens.words[index] for index in sentence] for sentence in tokens.sentences()],
                "speakers": [[names[index] or "-" for index in sentence] for sentence in tokens.sentences()],
            } | ({"split": document.split} if document.split else {})
        record["clusters"] = [[(start, end - 1) for start, end in cluster] for cluster in clusters if cluster]
        file.write(json.dumps(record, ensure_ascii=False) + "\n")
