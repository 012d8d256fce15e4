defaults:
  - _self_
  - env: houses
  - reward: 3dgs
  - agent: gru
  - budget: cpu  # last, because Hydra reads this list backwards and the others refer to it

seed: 0
out: runs
init_from: null  # a finished run, whose agent this one starts as
device: auto  # or cpu, or cuda; auto takes a GPU with budget=gpu or paper
threads: null  # null: every core, or as many as the run began with

train:
  envs_per_pass: 64
  anneal_learning_rate: false
  adam_epsilon: 1.0e-5
  weight_decay: 0.0
  max_gradient_norm: 0.5
  clip: 0.2
  standardise_advantages: rollout
  intrinsic_weight: 1.0
  extrinsic_weight: 0.0
  extrinsic_scaling: auto  # none with Discrete actions, and otherwise return
  uniform_mix: {start: 0.0, fade_from: 0.0, fade_until: 0.0}
  critic_warmup: 0
  anchor_weight: 0.0
  checkpoint_seconds: 60

eval:
  video_steps: 256
  auc: false  # rank the run by the area under its learning curve

wandb:
  project: null  # set it to log to Weights & Biases
  entity: null
  offline: false
