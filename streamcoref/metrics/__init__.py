"""The coreference metrics, equal to the reference scorer's, with their uncertainty."""

from streamcoref.metrics.scores import METRICS, Score, conll_f1, count, score, summarise

__all__ = ["METRICS", "Score", "conll_f1", "count", "score", "summarise"]
