about: The drone in houses with and without noisy screens.
settings: env=houses reward=3dgs
steps: 200_000
seeds: [0, 1, 2]
columns: [env.noise=none, env.noise=tv]
tuned_by: {suite: core, family: pixels}
rows:
  # These read depth and pose, and run at their defaults.
  - reward=3dgs
  - reward=3dgs_robust
  - reward=3dgs_coverage
  - reward=voxels
  # These see only pixels, and are tuned alike.
  - reward=icm
  - reward=rnd
  - reward=byol_explore
  - reward=byol_hindsight
  - reward=e3b
  - reward=etd
  - reward=ngu_colours
  - reward=ngu_filtered
  - reward=noveld
  # The mappers read the true pose in flight.
  - agent=ans_depth reward=area
  - agent=ans_rgb reward=area
  - agent=occant_rgb reward=area
  - agent=occant_rgbd reward=area
controls: [agent=random, agent=bump, agent=frontier]
