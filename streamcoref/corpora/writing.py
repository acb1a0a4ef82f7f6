"""What the writers of token formats share."""

from collections import defaultdict
from collections.abc import Callable

from streamcoref.corpora.document import Clusters, Document, Span
from streamcoref.corpora.tokens import TokenizedText, split_text
from streamcoref.errors import InputError
from streamcoref.results import text_order

NO_SPEAKER = frozenset(["", "-", "_", "*"])


def tokenized(document: Document, scheme: str | None) -> tuple[TokenizedText, Clusters]:
    """The document's tokens, made up if it has none, and its clusters in tokens."""
    clusters = document.clusters[document.scheme(scheme)] if document.clusters else []
    tokens = document.tokens or split_text(
        document.text,
        keep=(span for cluster in clusters for span in cluster),
        breaks=(offset for start, end, _ in document.speakers for offset in (start, end)),
    )
    return tokens, tokens.token_clusters(clusters)


def one_field(text: str) -> str:
    """Text that cannot break out of its column."""
    return "_".join(text.split()) or "_"


def brackets(
    document: Document, clusters: Clusters, opening: Callable[[int, Span], str], closing: Callable[[int], str]
) -> dict[int, list[str]]:
    """The brackets at each token, properly nested. `opening` and `closing` label them, given the entity's number."""
    cells: dict[int, list[str]] = defaultdict(list)
    for cluster in clusters:
        enclosing: list[int] = []
        for start, end in sorted(cluster, key=text_order):
            while enclosing and enclosing[-1] <= start:
                enclosing.pop()
            if enclosing and enclosing[-1] < end:
                cause = f"two mentions of one entity cross at token {start}, which brackets cannot express"
                raise InputError(f"document {document.id!r}: {cause}; write JSON Lines instead")
            enclosing.append(end)
    mentions = [(span, entity) for entity, cluster in enumerate(clusters) for span in cluster]
    mentions.sort(key=lambda mention: text_order(mention[0]))
    for (start, end), entity in reversed(mentions):
        if end - start > 1:
            cells[end - 1].append(f"{closing(entity)})")
    for (start, end), entity in mentions:
        cells[start].append(f"({opening(entity, (start, end))}" + (")" if end - start == 1 else ""))
    return cells
