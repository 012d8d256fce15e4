about: Six tasks, each without and with noise, for one overall score.
version: 1
seeds: [10, 11, 12, 13, 14]
tasks:
  mazes:
    family: grid
    settings: env=mazes env.size=21 env.episode_steps=256 train.steps=300000
    noise: env.noise=on_demand
    control: reward=first_cell
    floor: 8.1
    ceiling: 100
  doorkey:
    family: grid
    settings: env=minigrid env.id=MiniGrid-DoorKey-8x8-v0 train.steps=200000 eval.episodes=50 eval.auc=true
    noise: env.noise=on_demand
    control: reward=first_cell
    floor: 0.02
    ceiling: 1
  multiroom:
    family: grid
    settings: env=minigrid env.id=MiniGrid-MultiRoom-N6-v0 train.steps=200000 eval.episodes=50 eval.auc=true
    noise: env.noise=on_demand
    control: reward=first_cell
    floor: 0
    ceiling: 1
  deep_sea:
    family: vector
    settings: env=deep_sea env.size=20 env.layout=0 train.steps=300000 eval.auc=true
    noise: env.noise=on_demand
    control: reward=count
    floor: 0
    ceiling: 1
  mountaincar:
    family: vector
    settings: env=mountaincar env.episode_steps=250 train.steps=100000 eval.auc=true
    noise: env.noise=remote
    control: reward=count
    floor: 0
    ceiling: 1
  drone:
    family: pixels
    settings: env=houses env.train_houses=32 train.steps=100000 eval.episodes=16
    noise: env.noise=tv
    control: reward=voxels
    floor: 11
    ceiling: 40
tuning:
  seeds: [100]
  tasks:
    mazes:
      family: grid
      settings: env=mazes env.size=19 env.episode_steps=200 train.steps=300000
      noise: env.noise=on_demand
      floor: 8.9
      ceiling: 100
    multiroom:
      family: grid
      settings: env=minigrid env.id=MiniGrid-MultiRoom-N4-S5-v1 train.steps=80000 eval.episodes=50 eval.auc=true
      noise: env.noise=on_demand
      floor: 0
      ceiling: 1
    deep_sea:
      family: vector
      settings: env=deep_sea env.size=18 env.layout=1 train.steps=300000 eval.auc=true
      noise: env.noise=on_demand
      floor: 0
      ceiling: 1
    mountaincar:
      family: vector
      settings: env=mountaincar env.episode_steps=300 train.steps=100000 eval.auc=true
      noise: env.noise=remote
      floor: 0
      ceiling: 1
    drone:
      family: pixels
      settings: env=houses env.train_houses=32 train.steps=100000 eval.episodes=16 env.held_out=tuning
      noise: env.noise=tv
      floor: 10.3
      ceiling: 40
rows:
  - reward=ama
  - reward=byol_explore
  - reward=byol_hindsight
  - reward=deir
  - reward=disagreement
  - reward=drnd
  - reward=e3b
  - reward=etd
  - reward=icm
  - reward=lpm
  - reward=ngu
  - reward=ngu_colours
  - reward=ngu_filtered
  - reward=noveld
  - reward=pseudocounts
  - reward=re3
  - reward=rnd
controls: [reward=none, reward=first_visit, reward=count, agent=random]
