hindsight:
  trade_off: 0.2  # λ
  latent: ${..encoder.embedding}
  generator: ${sizes.generator}
  generator_learning_rate: ${sizes.generator_learning_rate}
  use_critic: true
  critic: ${sizes.critic}
  critic_learning_rate: ${sizes.critic_learning_rate}
  temperature: 0.5
  candidates: 64
