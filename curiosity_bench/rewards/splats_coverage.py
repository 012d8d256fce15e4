"""`3dgs_coverage`, the simple rival of `3dgs_robust`: it pays for pixels that the model leaves
empty, whatever their colour."""

from torch import Tensor

from curiosity_bench.rewards.splats import SplatReward
from curiosity_bench.splatting.model import ALPHA, View


class CoverageSplatReward(SplatReward):
    def _difference(self, renders: Tensor, views: View) -> Tensor:
        """1 for just those pixels that will get a Gaussian, so that none pays twice."""
        rule = self._splats.insertion
        is_empty = (renders[..., ALPHA] < rule.min_alpha) & (views.depth > rule.min_depth)
        return is_empty[..., None].expand(-1, -1, -1, 3).float()
