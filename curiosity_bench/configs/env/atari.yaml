defaults:
  - /budget/atari: ${budget}
  - _self_

_target_: curiosity_bench.envs.atari.AtariEnv
name: atari
id: MontezumaRevenge
noise: sticky
stickiness: null  # null: 0.25 with noise=sticky, otherwise 0
max_noops: 30
clip_rewards: true  # for learning only; the score is never clipped
full_action_space: false
