about: Whether the drone needs a reward that remembers the whole episode.
settings: env=houses reward=3dgs
steps: 300_000
seeds: [0, 1, 2]
rows:  # with the best settings of the trials in docs/results.md
  - reward=3dgs
  - reward=3dgs_short
  - reward=3dgs_short reward.memory=8  # a sixteenth of a training episode, as the paper's 64 is
  - reward=icm
  - reward=rnd reward.trained_share=1 reward.minibatches=16
  - reward=byol_explore reward.minibatches=16
  - reward=byol_hindsight reward.target_ema=0.99
  - reward=e3b
controls: [agent=random, agent=bump, agent=frontier]
