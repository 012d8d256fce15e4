about: Four standard rewards on the maze with Brownian blocks, in a few minutes.
settings: env=maze env.noise=brownian
steps: 400_000
seeds: [5, 6, 7]
rows:  # as they are tuned for stochasticity, so that its published runs serve here too
  - reward=icm reward.stream.scaling=deviation reward.stream.gain=0.17 reward.learning_rate=0.00452
  - reward=rnd reward.stream.scaling=prioritised reward.stream.gain=0.364 reward.stream.episodic=true
    reward.learning_rate=0.000391
  - reward=byol_explore reward.stream.scaling=deviation reward.stream.gain=0.397
    reward.learning_rate=0.000579 reward.target_ema=0.99 reward.minibatches=16
  - reward=byol_hindsight reward.stream.gain=0.1 reward.learning_rate=0.000857
    reward.target_ema=0.99 reward.minibatches=16 reward.hindsight.trade_off=0.25
