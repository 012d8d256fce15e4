# For a user's agent.
name: own
