seed: 7
out: runs
init_from: null
device: auto
threads: 1
train:
  envs_per_pass: 64
  anneal_learning_rate: false
  adam_epsilon: 1.0e-05
  weight_decay: 0.0
  max_gradient_norm: 0.5
  clip: 0.2
  standardise_advantages: rollout
  intrinsic_weight: 0.05
  extrinsic_weight: 1.0
  uniform_mix:
    start: 0.0
    fade_from: 0.0
    fade_until: 0.0
  checkpoint_seconds: 60
  steps: 700000
  envs: 64
  rollout_steps: 16
  epochs: 2
  minibatches: 2
  learning_rate: 0.0015
  value_weight: 0.5
  gae_lambda: 0.9
  extrinsic_discount: 0.98
  intrinsic_discount: 0.95
  entropy:
    start: 0.02
    floor: 0.02
    decay: 1.0
    decay_steps: 1
eval:
  video_steps: 0
  episodes: 100
env:
  _target_: curiosity_bench.envs.minigrid.MiniGridTasks
  name: minigrid
  id: MiniGrid-DoorKey-8x8-v0
  noise: none
reward:
  _target_: curiosity_bench.rewards.none.NoReward
  name: none
agent:
  _target_: curiosity_bench.agents.gru.GRUAgent
  name: gru
  convolutions: []
  features: 64
  hidden: 32
budget: cpu
