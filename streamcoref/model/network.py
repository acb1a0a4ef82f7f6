"""All the weights of a model."""

import torch
from torch import nn

from streamcoref.model.config import ModelConfig
from streamcoref.model.encoder import Encoder
from streamcoref.model.mentions import Describer, Detector
from streamcoref.model.pairs import PairScorer


class Network(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.encoder = Encoder(config.encoder)
        self.detector = Detector(config.encoder.width, len(config.trained_schemes))
        self.describer = Describer(config.encoder.width, len(config.trained_schemes))
        self.pairs = PairScorer()
        # How log(mentions) and log(1 + idle subwords) move the logit that an entity will be mentioned again.
        self.retention = nn.Parameter(torch.tensor([1.0, -0.5]))
