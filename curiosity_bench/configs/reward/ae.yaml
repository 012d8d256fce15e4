defaults:
  - _learned
  - _self_

_target_: curiosity_bench.rewards.ae.Autoencoder
name: ae
stream: {scaling: centred, episodic: true, gain: 0.1}
