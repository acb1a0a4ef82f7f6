"""The inference API of `fastcoref`, so that code written for it needs only another import."""

import json
from collections.abc import Sequence
from typing import Any

from streamcoref.corpora.tokens import TokenizedText, join_tokens
from streamcoref.errors import InputError
from streamcoref.files import PathName, open_output
from streamcoref.resolver import Resolver, load
from streamcoref.results import Resolution

Span = tuple[int, int]

_FASTCOREF_MODELS = ("biu-nlp/f-coref", "biu-nlp/lingmess-coref")


class CorefResult:
    """One text's clusters. For a list of words, spans count words and strings are lists of words."""

    def __init__(self, resolution: Resolution, resolver: Resolver, tokens: TokenizedText | None, index: int) -> None:
        self.resolution = resolution
        self.text = tokens.words if tokens else resolution.text
        self.text_idx = index
        self._resolver, self._tokens = resolver, tokens

    def get_clusters(self, as_strings: bool = True) -> list[list[Any]]:
        clusters = self.resolution.clusters()
        if self._tokens:
            clusters = [cluster for cluster in self._tokens.token_clusters(clusters) if len(cluster) > 1]
        return [[self.text[start:end] for start, end in cluster] for cluster in clusters] if as_strings else clusters

    def get_logit(self, span_i: Span, span_j: Span) -> float:
        """How much better one span explains the other than a new entity would. Above 0 favours a link."""
        spans = [self._tokens.char_span(*span) if self._tokens else (span[0], span[1]) for span in (span_i, span_j)]
        if spans[0] == spans[1]:
            raise InputError(f"span_i and span_j are both {span_i}")
        table = self._resolver.read_mentions(self.resolution.text, mentions=spans)
        scores, new_scores = table.pair_scores()
        return float(scores[1, 0] - new_scores[1])

    def __repr__(self) -> str:
        text = self.resolution.text
        return f"CorefResult(text={text[:50] + '...' * (len(text) > 50)!r}, clusters={self.get_clusters()})"


class FCoref:
    """Runs a streamcoref model. `nlp` and `enable_progress_bar` have no effect; `options` go to `load`."""

    def __init__(
        self,
        model_name_or_path: str = "en",
        device: object = None,
        nlp: object = None,
        enable_progress_bar: bool = True,
        **options: Any,
    ) -> None:
        model = "en" if model_name_or_path in _FASTCOREF_MODELS else model_name_or_path
        self.resolver = load(model, device=str(device or "auto"), **options)

    def predict(
        self,
        texts: str | Sequence[str] | Sequence[Sequence[str]],
        is_split_into_words: bool = False,
        max_tokens_in_batch: int = 10000,
        output_file: PathName | None = None,
    ) -> CorefResult | list[CorefResult]:
        """A result for one text, or a list of results for a list. Batches are sized by the engine."""
        single = isinstance(texts, str) or (is_split_into_words and len(texts) > 0 and isinstance(texts[0], str))
        batch: list[Any] = [texts] if single else list(texts)
        tokenized = [join_tokens(words) if is_split_into_words else None for words in batch]
        plain = (tokens.text if tokens else text for text, tokens in zip(batch, tokenized, strict=True))
        results = [
            CorefResult(resolution, self.resolver, tokenized[index], index)
            for index, resolution in enumerate(self.resolver.resolve_many(plain))
        ]
        if output_file is not None:
            with open_output(output_file) as file:
                for result in results:
                    clusters = {"clusters": result.get_clusters(False), "clusters_strings": result.get_clusters()}
                    file.write(json.dumps({"text": result.text} | clusters) + "\n")
        return results[0] if single else results


LingMessCoref = FCoref
