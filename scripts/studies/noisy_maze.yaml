about: The rewards on the maze, with and without noise, and the controls.
settings: eval.video_steps=0
steps: 400_000
seeds: [5, 6, 7, 8, 9]
rows:  # as in the `settings` column of results/noisy_maze.csv
  - env=maze env.layout=small env.noise=none reward=byol_explore
  - env=maze env.layout=small env.noise=none reward=byol_hindsight
  - env=maze env.layout=small env.noise=none reward=byol_hindsight_gated
  - env=maze env.layout=small env.noise=brownian reward=byol_explore
  - env=maze env.layout=small env.noise=brownian reward=byol_hindsight
  - env=maze env.layout=small env.noise=brownian reward=byol_hindsight_gated
  - env=maze env.layout=small env.noise=on_demand reward=byol_explore
  - env=maze env.layout=small env.noise=on_demand reward=byol_hindsight
  - env=maze env.layout=small env.noise=on_demand reward=byol_hindsight_gated
  - env=maze env.layout=small env.noise=none reward=byol_explore reward.target_ema=0.99
  - env=maze env.layout=small env.noise=none reward=byol_explore reward.target_ema=0.999
  - env=maze env.layout=small env.noise=none reward=byol_hindsight reward.target_ema=0.99
  - env=maze env.layout=small env.noise=none reward=byol_hindsight reward.target_ema=0.999
  - env=maze env.layout=small env.noise=brownian reward=byol_explore reward.target_ema=0.99
  - env=maze env.layout=small env.noise=brownian reward=byol_explore reward.target_ema=0.999
  - env=maze env.layout=small env.noise=brownian reward=byol_hindsight reward.target_ema=0.99
  - env=maze env.layout=small env.noise=brownian reward=byol_hindsight reward.target_ema=0.999
  - env=maze env.layout=twisted env.noise=none reward=byol_explore
  - env=maze env.layout=twisted env.noise=none reward=byol_hindsight
  - env=maze env.layout=twisted env.noise=none reward=byol_hindsight reward.hindsight.use_critic=false
  - env=maze env.layout=twisted env.noise=none reward=rnd
  - env=maze env.layout=twisted env.noise=none reward=count
  - env=maze env.layout=twisted env.noise=none reward=none agent=random
  - env=maze env.layout=small env.noise=none reward=byol_hindsight reward.hindsight.use_critic=false
  - env=maze env.layout=small env.noise=brownian reward=byol_hindsight reward.hindsight.use_critic=false
  - env=maze env.layout=small env.noise=on_demand reward=byol_hindsight reward.hindsight.use_critic=false
  - env=maze env.layout=small env.noise=none reward=rnd
  - env=maze env.layout=small env.noise=brownian reward=rnd
  - env=maze env.layout=small env.noise=on_demand reward=rnd
  - env=maze env.layout=small env.noise=none reward=icm
  - env=maze env.layout=small env.noise=brownian reward=icm
  - env=maze env.layout=small env.noise=on_demand reward=icm
  - env=maze env.layout=small env.noise=none reward=none agent=random
  - env=maze env.layout=small env.noise=none reward=count
  - env=maze env.layout=small env.noise=none reward=icm_hindsight
  - env=maze env.layout=small env.noise=brownian reward=icm_hindsight
  - env=maze env.layout=small env.noise=on_demand reward=icm_hindsight
  - env=maze env.layout=small env.noise=pixel reward=byol_explore
  - env=maze env.layout=small env.noise=pixel reward=byol_hindsight
  - env=maze env.layout=small env.noise=on_demand reward=byol_explore reward.target_ema=0.99
  - env=maze env.layout=small env.noise=on_demand reward=byol_explore reward.target_ema=0.999
  - env=maze env.layout=small env.noise=on_demand reward=byol_hindsight reward.target_ema=0.99
  - env=maze env.layout=small env.noise=on_demand reward=byol_hindsight reward.target_ema=0.999
