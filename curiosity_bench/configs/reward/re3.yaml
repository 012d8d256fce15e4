_target_: curiosity_bench.rewards.re3.Re3
name: re3
stream: {scaling: centred, episodic: true, gain: 0.1}
encoder:
  convolutions: ${sizes.convolutions}
  hidden: ${sizes.hidden}
  embedding: ${sizes.embedding}
capacity: 4096
neighbour: 3
