defaults:
  - _learned
  - _self_

_target_: curiosity_bench.rewards.icm.Icm
name: icm
stream: {scaling: centred, episodic: true, gain: 0.1}
