defaults:
  - /budget/recall: ${budget}
  - _self_

_target_: curiosity_bench.envs.recall.RecallEnv
name: recall
delay: 15  # steps from the cue to the question
noise: none
