about: The drone in houses with and without noisy screens.
settings: env=houses reward=3dgs
steps: 300_000
seeds: [0, 1, 2]
columns: [env.noise=none, env.noise=tv]
rows:  # with the best settings of the trials in docs/results.md
  - reward=3dgs
  - reward=3dgs_robust
  - reward=3dgs_coverage
  - reward=icm
  - reward=rnd reward.trained_share=1 reward.minibatches=16
  - reward=byol_explore reward.minibatches=16
  - reward=byol_hindsight reward.target_ema=0.99
controls: [agent=random, agent=frontier]
