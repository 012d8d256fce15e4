_target_: curiosity_bench.agents.frontier.FrontierAgent
name: frontier
# In metres.
reach: 4.0  # floor further off than this does not count as seen
least_unseen: 1.5  # along a line, for an edge to be worth the flight
map_size: 64.0  # across; the start is at its centre
