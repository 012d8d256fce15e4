defaults:
  - _learned
  - _self_

_target_: curiosity_bench.rewards.pseudocounts.PseudoCounts
name: pseudocounts
stream: {scaling: centred, episodic: true, gain: 0.1}
capacity: 1024  # steps of an episode that it remembers
neighbours: 10
kernel: {cluster_distance: 0.008, epsilon: 1.0e-4, floor: 0.001}
