"""What the writers of token formats share."""

from streamcoref.corpora.document import Clusters, Document
from streamcoref.corpora.tokens import TokenizedText, split_text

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
