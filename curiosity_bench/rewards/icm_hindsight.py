"""ICM's features, judged in hindsight. The same swap works for any prediction reward."""

from dataclasses import dataclass

from curiosity_bench.contracts import Specs
from curiosity_bench.rewards.byol_hindsight import Hindsight, HindsightSettings
from curiosity_bench.rewards.features import InverseDynamics
from curiosity_bench.rewards.prediction import PredictionReward, PredictionSettings


@dataclass(frozen=True, kw_only=True)
class IcmHindsightSettings(PredictionSettings):
    hindsight: HindsightSettings


class IcmHindsight(PredictionReward):
    def __init__(self, specs: Specs, seed: int, settings: IcmHindsightSettings) -> None:
        model = InverseDynamics(specs, settings)
        judge = Hindsight(model, settings.predictor, settings.hindsight, cosine=False)
        super().__init__(specs, seed, settings, model, judge)
