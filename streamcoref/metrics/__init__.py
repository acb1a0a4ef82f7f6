"""The coreference metrics, equal to the reference scorer's, with their uncertainty."""

from streamcoref.metrics.documents import count_document, type_counts
from streamcoref.metrics.scores import METRICS, Score, conll_f1, count, score, summarise
from streamcoref.metrics.significance import Comparison, bootstrap, paired_test

__all__ = [
    "METRICS",
    "Comparison",
    "Score",
    "bootstrap",
    "conll_f1",
    "count",
    "count_document",
    "paired_test",
    "score",
    "summarise",
    "type_counts",
]
