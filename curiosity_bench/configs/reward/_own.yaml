# For a user's reward. Centred, it works at any scale.
stream: {scaling: centred, episodic: true, gain: 0.1}
