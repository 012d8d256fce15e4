about: Every working reward on the maze, under each of its noises.
settings: env=maze
steps: 400_000
seeds: [5, 6, 7, 8, 9]
columns: [env.noise=none, env.noise=brownian, env.noise=pixel, env.noise=on_demand]
tuning:
  seeds: [100]
  tasks:  # the floor is what random actions reach, over seeds 100 to 102
    quiet: &maze {family: maze, settings: env.layout=tuning, floor: 0.36, ceiling: 4}
    brownian: {<<: *maze, settings: env.layout=tuning env.noise=brownian}
    pixel: {<<: *maze, settings: env.layout=tuning env.noise=pixel}
    on_demand: {<<: *maze, settings: env.layout=tuning env.noise=on_demand}
rows:
  # The lifelong rewards, each of which has a record of tuning.
  - reward=ae
  - reward=ama
  - reward=byol_explore
  - reward=byol_hindsight
  - reward=byol_hindsight_gated
  - reward=disagreement
  - reward=drnd
  - reward=emi
  - reward=icm
  - reward=icm_hindsight
  - reward=re3
  - reward=rnd
  # The episodic rewards and the controls, at their defaults.
  - reward=count
  - reward=deir
  - reward=e3b
  - reward=etd
  - reward=first_cell
  - reward=first_visit
  - reward=ngu
  - reward=ngu_colours
  - reward=ngu_filtered
  - reward=noveld
  - reward=pseudocounts
  - reward=ride
more_seeds:  # noise traps BYOL-Explore on some seeds only, so five fix its score too loosely
  reward=byol_explore: [10, 11, 12, 13, 14]
  reward=byol_hindsight: [10, 11, 12, 13, 14]
controls: [agent=random]
