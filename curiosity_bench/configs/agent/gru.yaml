_target_: curiosity_bench.agents.gru.GRUAgent
name: gru
convolutions: ${sizes.convolutions}  # colours, kernel, stride
features: ${sizes.agent_features}
hidden: ${sizes.agent_memory}
