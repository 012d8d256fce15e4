"""Stadie et al. (2015): the error in predicting an autoencoder's code."""

from torch import Tensor

from curiosity_bench.contracts import Rollout, Specs
from curiosity_bench.nn.encoders import mlp
from curiosity_bench.rewards.features import Features, Lesson, Pixels
from curiosity_bench.rewards.prediction import PredictionReward, PredictionSettings, Predictor


class Reconstructive(Features):
    """They learn to keep all of a frame, noise included."""

    def __init__(self, specs: Specs, settings: PredictionSettings) -> None:
        super().__init__(specs, settings)
        self._pixels = Pixels(specs)
        self.decoder = mlp(self.target_size, *settings.predictor[:1], self._pixels.size)

    def lesson(self, before: Tensor, after: Tensor, rollout: Rollout) -> Lesson:
        loss = (self.decoder(after) - self._pixels(rollout)).square().mean()
        return loss, {"reconstruction_loss": loss}


class Autoencoder(PredictionReward):
    def __init__(self, specs: Specs, seed: int, settings: PredictionSettings) -> None:
        model = Reconstructive(specs, settings)
        judge = Predictor(model, settings.predictor, cosine=False)
        super().__init__(specs, seed, settings, model, judge)
