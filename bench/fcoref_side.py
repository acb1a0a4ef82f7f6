"""The part of fcoref.py that runs inside F-coref's environment."""

import logging
import sys
import warnings
from pathlib import Path

import datasets
import spacy
import torch
from fastcoref import FCoref
from fastcoref.coref_models.modeling_fcoref import FCorefModel
from huggingface_hub import snapshot_download
from processes import timed
from transformers import AutoConfig, AutoTokenizer

PUBLISHED, ENCODER = "biu-nlp/f-coref", "distilbert/distilroberta-base"
HEAD = {"max_span_length": 30, "top_lambda": 0.25, "ffnn_size": 1024, "max_segment_len": 512, "dropout_prob": 0.3}
BATCH_TOKENS = (1024, 4096, 10_000)  # from one 500-word document a batch to fastcoref's default

logging.disable(logging.INFO)
warnings.simplefilter("ignore", FutureWarning)
datasets.disable_progress_bars()


def fetch(folder, description):
    try:
        snapshot_download(PUBLISHED, local_dir=folder)
        weights = f"the weights `{PUBLISHED}`"
    except OSError:
        torch.manual_seed(0)
        config = AutoConfig.from_pretrained(ENCODER)
        config.coref_head = HEAD
        FCorefModel.from_pretrained(ENCODER, config=config).save_pretrained(folder)
        AutoTokenizer.from_pretrained(ENCODER).save_pretrained(folder)
        weights = f"its architecture on `{ENCODER}` with an untrained head, as `{PUBLISHED}` could not be downloaded"
    Path(description).write_text(f"fastcoref 2.1.6, {weights}")


def load(folder):
    """F-coref uses only spaCy's tokenizer, so a blank pipeline is its quickest."""
    return FCoref(folder, device="cpu", nlp=spacy.blank("en"), enable_progress_bar=False)


class Timer:
    def __init__(self, folder, threads):
        torch.set_num_threads(threads)
        self.model, self.batch_tokens = load(folder), BATCH_TOKENS[-1]

    def tune(self, texts):
        """Keeps the batch size that resolves these texts soonest."""
        self.seconds(texts[:1])
        self.batch_tokens = min(BATCH_TOKENS, key=lambda tokens: timed(self._resolve, texts, tokens))
        return self.batch_tokens

    def seconds(self, texts):
        return timed(self._resolve, texts, self.batch_tokens)

    def _resolve(self, texts, batch_tokens):
        results = self.model.predict(texts, max_tokens_in_batch=batch_tokens)
        assert len(results) == len(texts), "fastcoref skipped a document"


if __name__ == "__main__":
    {"fetch": fetch, "load": load}[sys.argv[1]](*sys.argv[2:])
