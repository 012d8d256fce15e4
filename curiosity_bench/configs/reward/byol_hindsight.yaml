defaults:
  - byol_explore
  - _hindsight
  - _self_

_target_: curiosity_bench.rewards.byol_hindsight.ByolHindsight
name: byol_hindsight
