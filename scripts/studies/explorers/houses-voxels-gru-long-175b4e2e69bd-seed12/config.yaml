seed: 12
out: runs/explorer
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
  extrinsic_weight: 0.0
  extrinsic_scaling: auto
  uniform_mix:
    start: 0.2
    fade_from: 0.25
    fade_until: 0.5
  critic_warmup: 0
  anchor_weight: 0.0
  checkpoint_seconds: 120
  steps: 2800000
  envs: 64
  rollout_steps: 32
  epochs: 2
  minibatches: 4
  learning_rate: 0.001
  value_weight: 0.05
  gae_lambda: 0.9
  intrinsic_discount: 0.98
  extrinsic_discount: 0.98
  entropy:
    start: 0.02
    floor: 0.01
    decay: 0.9
    decay_steps: 280000
eval:
  video_steps: 0
  episodes: 32
wandb:
  project: null
  entity: null
  offline: false
env:
  frame_size: 32
  rgbd_scale: 1
  aspect: 1.0
  episode_steps: 512
  stagger: true
  protocol: cpu
  mirror: true
  occupancy: false
  noise: none
  task: explore
  apples: 5
  simulator: embree
  _target_: curiosity_bench.envs.drone.houses.env.HousesEnv
  name: houses
  train_houses: 256
  restyle: 0.75
  held_out: test
  episodes_per_scene: 1
reward:
  _target_: curiosity_bench.rewards.voxels.VoxelReward
  name: voxels
  stream:
    scaling: none
    episodic: true
  cube: 0.1
  gain: 2.0
  memory: null
  capacity: 131072
agent:
  _target_: curiosity_bench.agents.gru.GRUAgent
  name: gru
  convolutions:
  - - 16
    - 4
    - 4
  - - 32
    - 3
    - 1
  features: 128
  hidden: 128
  read_goal: true
  normalise_frames: true
  stall_input: true
  depth_loss: 0.3
budget: long
