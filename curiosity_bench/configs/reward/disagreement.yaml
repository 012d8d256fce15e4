defaults:
  - _learned
  - _self_

_target_: curiosity_bench.rewards.disagreement.Disagreement
name: disagreement
stream: {scaling: centred, episodic: true, gain: 0.1}
members: 5
