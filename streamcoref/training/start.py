"""The model that training starts from."""

from collections import Counter
from pathlib import Path

import torch
from tokenizers import Tokenizer

from streamcoref.corpora.document import Document
from streamcoref.errors import ModelError
from streamcoref.model.config import GIVEN, Base, EncoderConfig, ModelConfig
from streamcoref.model.folder import Model
from streamcoref.model.hub import ENCODER_FILES, encoder_checksum, encoder_weights, fetch
from streamcoref.model.network import Network
from streamcoref.text.script import count_scripts
from streamcoref.text.vocabulary import Vocabulary

ARCHITECTURES = ("bert", "roberta", "xlm-roberta")
THRESHOLD, THRESHOLD_WITHOUT_SINGLETONS = 0.4, 0.2


def from_encoder(encoder: str, rank: int, name: str, documents: list[Document], seed: int) -> Model:
    """New heads on a pretrained encoder. The first document's language is the model's; others only help it learn."""
    folder = fetch(encoder, None, f"unknown encoder {encoder!r}: give a folder or a Hugging Face Hub id")
    sizes = _encoder_config(folder, encoder)
    language = documents[0].language
    native = [document for document in documents if document.language == language]
    thresholds = _thresholds(native)
    foreign = {scheme: least for scheme, least in _thresholds(documents).items() if scheme not in thresholds}
    given = {scheme + GIVEN: 0.0 for scheme, least in thresholds.items() if least == THRESHOLD_WITHOUT_SINGLETONS}
    scripts = count_scripts(letter for document in native for letter in document.text[:200])
    local = Path(encoder).is_dir()
    base = Base(str(folder.resolve()) if local else encoder, None if local else folder.name, encoder_checksum(folder))
    config = ModelConfig(
        name,
        language or "und",
        thresholds,
        EncoderConfig(**sizes, adapter_rank=rank),
        script=max(scripts, key=scripts.__getitem__, default="LATIN"),
        auxiliary=foreign | given,
        base=base if rank else None,
    )
    torch.manual_seed(seed)
    network = Network(config)
    network.load_state_dict(encoder_weights(folder, config.encoder), strict=False)
    return Model(config, network, Vocabulary(Tokenizer.from_file(str(folder / "tokenizer.json"))))


def take_over_heads(fresh: Model, trained: Model) -> bool:
    """Whether `fresh` got all the heads of `trained`. With an encoder of another width, it gets the pair scorer."""
    # What equal words and distance count for holds for any encoder.
    fresh.network.pairs.load_state_dict(trained.network.pairs.state_dict())
    if fresh.config.encoder.width != trained.config.encoder.width:
        return False
    known = list(trained.config.trained_schemes)
    rows = [known.index(scheme) if scheme in known else 0 for scheme in fresh.config.trained_schemes]
    heads = {name: weight for name, weight in trained.network.state_dict().items() if not name.startswith("encoder.")}
    for name, weight in heads.items():
        if name.startswith(("detector.boundary.", "detector.span.", "describer.scheme.")):  # rows for each scheme
            heads[name] = weight.unflatten(0, (-1, len(known)))[:, rows].flatten(0, 1)
    fresh.network.load_state_dict(heads, strict=False)
    return True


def _encoder_config(folder: Path, encoder: str) -> dict[str, int]:
    from transformers import AutoConfig

    if missing := [name for name in ENCODER_FILES if not (folder / name).is_file()]:
        raise ModelError(f"the encoder {encoder} has no {missing[0]}")
    hub = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if hub.model_type not in ARCHITECTURES or hub.hidden_act != "gelu":
        raise ModelError(f"the encoder {encoder} is a {hub.model_type}: choose one of {', '.join(ARCHITECTURES)}")
    return {
        "vocabulary": hub.vocab_size,
        "positions": hub.max_position_embeddings - (0 if hub.model_type == "bert" else hub.pad_token_id + 1),
        "width": hub.hidden_size,
        "layers": hub.num_hidden_layers,
        "heads": hub.num_attention_heads,
        "inner_width": hub.intermediate_size,
        "norm_epsilon": hub.layer_norm_eps,
    }


def _thresholds(documents: list[Document]) -> dict[str, float]:
    """Where singletons are unlabelled, the detector cannot be sure of a first mention, so it must let more through."""
    clusters, singletons = Counter[str](), Counter[str]()
    for document in documents:
        for scheme, own in document.clusters.items():
            clusters[scheme] += len(own)
            singletons[scheme] += sum(len(cluster) == 1 for cluster in own)
    return {
        scheme: THRESHOLD if 10 * singletons[scheme] > count else THRESHOLD_WITHOUT_SINGLETONS
        for scheme, count in clusters.items()
    }
