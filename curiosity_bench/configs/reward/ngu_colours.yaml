defaults:
  - ngu_filtered
  - _self_

_target_: curiosity_bench.rewards.ngu_colours.NguColours
name: ngu_colours
colour_weight: 300.0
colour_levels: 32  # of red, of green and of blue
_about_: {design_runs: 12}  # five of its own, and those of ngu_filtered
