defaults:
  - _learned
  - _self_

_target_: curiosity_bench.rewards.deir.Deir
name: deir
stream: {scaling: centred, episodic: true, gain: 0.1}
memory: ${sizes.memory}
capacity: 1024  # steps of an episode that it remembers
queue: 8192  # of fake observations
epochs: 1
discriminator_norm: batch  # after every layer, as in the authors' code; or layer, of the embedding alone
