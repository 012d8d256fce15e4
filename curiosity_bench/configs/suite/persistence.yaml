about: Whether the drone needs a reward that remembers the whole episode.
settings: env=houses reward=3dgs
steps: 300_000
seeds: [0, 1, 2]
rows:
  - reward=3dgs
  - reward=3dgs_short
  - reward=icm
  - reward=rnd
  - reward=byol_explore
  - reward=byol_hindsight
  - reward=e3b
controls: [agent=random, agent=bump, agent=frontier]
