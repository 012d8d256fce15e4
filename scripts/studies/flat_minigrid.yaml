about: Three rows of the suite minigrid, with a flat encoder and other settings for PPO.
settings: >-
  env=minigrid env.id=MiniGrid-DoorKey-8x8-v0 eval.video_steps=0
  env.convolve=false agent.convolutions=[] reward.encoder.convolutions=[] reward.learning_rate=3.0e-3
  train.envs=64 train.rollout_steps=16 train.epochs=2 train.learning_rate=1.5e-3 train.gae_lambda=0.9
  train.extrinsic_discount=0.98 train.intrinsic_discount=0.95 train.intrinsic_weight=0.05
  train.entropy.start=0.02 train.entropy.floor=0.02
steps: 700_000
seeds: [5, 6, 7]
rows: [reward=byol_explore, reward=byol_hindsight, reward=rnd]
