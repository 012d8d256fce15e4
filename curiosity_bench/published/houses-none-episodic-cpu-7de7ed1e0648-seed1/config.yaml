seed: 1
out: runs
init_from: null
device: auto
threads: 1
train:
  envs_per_pass: 64
  anneal_learning_rate: true
  adam_epsilon: 1.0e-05
  weight_decay: 0.0
  max_gradient_norm: 0.5
  clip: 0.2
  standardise_advantages: rollout
  intrinsic_weight: 1.0
  extrinsic_weight: 1.0
  uniform_mix:
    start: 0.0
    fade_from: 0.25
    fade_until: 0.5
  checkpoint_seconds: 60
  steps: 351232
  envs: 32
  rollout_steps: 32
  epochs: 3
  minibatches: 4
  learning_rate: 0.0003
  value_weight: 0.15
  gae_lambda: 0.9
  intrinsic_discount: 0.95
  extrinsic_discount: 0.98
  entropy:
    start: 0.01
    floor: 0.01
    decay: 0.9
    decay_steps: 32768
eval:
  video_steps: 0
  episodes: 64
env:
  frame_size: 32
  rgbd_scale: 1
  aspect: 1.0
  episode_steps: 128
  stagger: true
  protocol: cpu
  noise: none
  task: image_goal
  apples: 5
  simulator: embree
  _target_: curiosity_bench.envs.drone.houses.env.HousesEnv
  name: houses
  train_houses: 96
  held_out: test
  episodes_per_scene: 1
reward:
  _target_: curiosity_bench.rewards.none.NoReward
  name: none
agent:
  width: 80
  heads: 4
  feed_forward: 128
  branch_scale: 0.3
  read_goal: true
  frame:
    convolutions:
    - - 16
      - 4
      - 4
    - - 32
      - 3
      - 1
    patches: 2
    shared_map: false
    layers: 1
    dino: null
  _target_: curiosity_bench.agents.episodic.EpisodicAgent
  name: episodic
  layers: 2
  window: 12
  recency: true
  linear_every: 1
  linear_size: 32
  linear_read: true
  memory_for: both
budget: cpu
