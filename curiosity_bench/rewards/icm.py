"""The Intrinsic Curiosity Module (Pathak et al., 2017): predict only what actions can change.

The inverse and forward losses share no weights, so under Adam the paper's β, which trades one
against the other, has nothing to do.
"""

from curiosity_bench.contracts import Specs
from curiosity_bench.rewards.features import InverseDynamics
from curiosity_bench.rewards.prediction import PredictionReward, PredictionSettings, Predictor


class Icm(PredictionReward):
    def __init__(self, specs: Specs, seed: int, settings: PredictionSettings) -> None:
        model = InverseDynamics(specs, settings)
        judge = Predictor(model, settings.predictor, cosine=False)
        super().__init__(specs, seed, settings, model, judge)
