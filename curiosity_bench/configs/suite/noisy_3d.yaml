about: The drone in houses with and without noisy screens.
settings: env=houses reward=3dgs
steps: 300_000
seeds: [0, 1, 2]
columns: [env.noise=none, env.noise=tv]
rows:
  - reward=3dgs
  - reward=3dgs_robust
  - reward=3dgs_coverage
  - reward=icm
  - reward=rnd
  - reward=byol_explore
  - reward=byol_hindsight
controls: [agent=random, agent=frontier]
