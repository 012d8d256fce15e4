"""The one PPO trainer."""
