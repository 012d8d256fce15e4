seed: 2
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
  extrinsic_weight: 0.0
  uniform_mix:
    start: 0.2
    fade_from: 0.25
    fade_until: 0.5
  checkpoint_seconds: 60
  steps: 300000
  envs: 32
  rollout_steps: 32
  epochs: 2
  minibatches: 4
  learning_rate: 0.0015
  value_weight: 0.05
  gae_lambda: 0.8
  intrinsic_discount: 0.95
  extrinsic_discount: 0.95
  entropy:
    start: 0.04
    floor: 0.025
    decay: 0.9
    decay_steps: 32768
eval:
  video_steps: 0
  episodes: 32
env:
  frame_size: 32
  rgbd_scale: 1
  aspect: 1.0
  episode_steps: 128
  stagger: true
  protocol: cpu
  noise: tv
  task: explore
  apples: 5
  simulator: embree
  _target_: curiosity_bench.envs.drone.houses.env.HousesEnv
  name: houses
  train_houses: 96
  held_out: test
  episodes_per_scene: 1
reward:
  encoder:
    convolutions:
    - - 16
      - 4
      - 4
    - - 32
      - 3
      - 1
    hidden:
    - 128
    embedding: 32
  predictor:
  - 128
  - 128
  learning_rate: 0.001
  minibatches: 16
  _target_: curiosity_bench.rewards.rnd.Rnd
  name: rnd
  stream:
    scaling: return
    episodic: false
    gain: 1.0
  trained_share: 1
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
budget: cpu
