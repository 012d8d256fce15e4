"""What older runs lack, or had other defaults for."""

from collections.abc import Mapping
from typing import Any

# Settings that older runs lack, with the value that those ran at. Only another value is hashed.
NEUTRAL = {
    "env.apples": 5,
    "agent.read_goal": True,
    "agent.normalise_frames": False,
    "agent.stall_input": False,
    "agent.depth_loss": 0,
    "agent.silent_goal": False,
    "agent.goal_match": False,
    "env.mirror": False,
    "env.restyle": 0,
    "env.repaint": 0,
    "env.occupancy": False,
    "eval.auc": False,
    "train.critic_warmup": 0,
    "train.anchor_weight": 0,
    "train.extrinsic_scaling": "auto",
    "env.read_as": "plain",
    "env.keys": None,
    "env.normalise": None,
    "env.remote_action": 0,
    "env.metrics": None,
    "env.coverage.dimensions": None,
    "env.coverage.ranges": None,
    "env.coverage.bins": 10,
    "env.indoors": False,
    "env.convolve": False,
    "reward.adam_epsilon": 1e-8,
    "reward.clip_pixels": False,
    "reward.discriminator_norm": "layer",
    "reward.pays_for": "model_error",
    "reward.predictor_epochs": 1,
    "reward.target_copy_rollouts": 0,
    "env.back_faces": "culled",
    "env.materials": "habitat",
    "reward.splats.slow_after": None,
    "reward.splats.insertion.max_per_pixel": 0,
    "reward.splats.refinement.grow_until": None,
}

# Release 0.5.0 left these out of a plugin's hash too, even if they were the plugin's own.
NEUTRAL_IN_ANY_MODULE = ("env.apples", "agent.read_goal", "env.indoors", "env.back_faces")

UNLIMITED_SPLATS = {
    "reward.splats.slow_after": "null",
    "reward.splats.insertion.max_per_pixel": "0",
    "reward.splats.refinement.grow_until": "null",
}

_UNANCHORED = {
    "train.anchor_weight": "0",
    "train.learning_rate": "3.0e-4",
    "train.entropy.start": "0.01",
    "train.entropy.floor": "0.01",
}

_MINIGRID_PPO = {
    "train.gae_lambda": "0.9",
    "train.rollout_steps": "16",
    "train.epochs": "2",
    "train.extrinsic_discount": "0.98",
    "train.intrinsic_weight": "0.05",
    "train.intrinsic_discount": "0.95",
    "train.entropy.start": "0.02",
    "train.entropy.floor": "0.02",
}

_MENDED = {
    "ama": ("clip_pixels", "false"),
    "deir": ("discriminator_norm", "layer"),
    "emi": ("pays_for", "model_error"),
}

_LEARNED = ("gru", "episodic", "window", "lstm", "reactive")


def former_defaults(stored: Mapping[str, Any]) -> dict[str, str]:
    """Return the defaults that the run with the `stored` config began under, where today's differ.

    `run` tries these, so that the command which began an older run still finds it.
    """
    env, splats, defaults = stored["env"], stored["reward"].get("splats"), dict[str, str]()
    if isinstance(splats, Mapping) and "refinement" in splats and "slow_after" not in splats:
        defaults |= UNLIMITED_SPLATS  # up to version 0.5
    if "rgbd_scale" in env and "mirror" not in env and stored["budget"] != "paper":  # likewise
        defaults |= without_the_recipe(stored)
        if stored["budget"] == "cpu":
            defaults["train.steps"] = "300000"
        if stored.get("init_from") and env.get("task", "explore") != "explore":
            defaults |= _UNANCHORED
    if env["name"] == "minigrid" and "convolve" not in env:
        defaults |= _flat_minigrid(stored)
    for prefix, reward in _rewards(stored):
        key, value = _MENDED.get(reward["name"], (None, ""))
        if key and key not in reward and "_source_" not in reward:
            defaults[prefix + key] = value
    return defaults


def _rewards(stored: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
    """Return the start of the keys and the section of the run's reward, or of each of its parts."""
    section = stored["reward"]
    parts = [(f"reward.{label}.", section[label]) for label in section.get("_parts_", ())]
    return parts or [("reward.", section)]


def _flat_minigrid(stored: Mapping[str, Any]) -> dict[str, str]:
    """Return MiniGrid's defaults from before its views were convolved."""
    budget, agent = stored["budget"], stored["agent"]
    defaults = _MINIGRID_PPO | {"env.convolve": "false"}
    defaults["train.envs"] = {"smoke": "8", "gpu": "256"}.get(budget, "64")
    defaults["train.learning_rate"] = "3.0e-4" if budget == "paper" else "1.5e-3"
    if budget == "cpu":
        defaults["train.steps"] = "700000"
    unused = "[[16,4,4],[32,3,1]]" if budget == "paper" else "[]"
    if agent["name"] in _LEARNED and "_source_" not in agent:
        defaults[_encoder_key(agent)] = unused
    for prefix, reward in _rewards(stored):
        if "encoder" in reward and "_source_" not in reward:
            defaults[f"{prefix}encoder.convolutions"] = unused
            if budget != "paper" and reward["name"] not in ("re3", "byol_hindsight_gated"):
                defaults[f"{prefix}learning_rate"] = "3.0e-3"
    return defaults


def _encoder_key(agent: Mapping[str, Any]) -> str:
    return "agent.convolutions" if agent["name"] == "gru" else "agent.frame.convolutions"


def without_the_recipe(config: Mapping[str, Any]) -> dict[str, str]:
    """Return the settings that turn the explorer's recipe off, for the drone run with `config`."""
    agent, settings = config["agent"], {"env.mirror": "false"}
    if config["env"]["name"] == "houses":
        settings |= {"env.restyle": "0", "env.train_houses": "96"}
    if agent["name"] in _LEARNED and "_source_" not in agent:
        settings |= {
            _encoder_key(agent): "[[16,4,4],[32,3,1]]",
            "agent.normalise_frames": "false",
            "agent.stall_input": "false",
            "agent.depth_loss": "0",
        }
        if config["env"].get("task") == "image_goal":
            settings["agent.goal_match"] = "false"
        if agent["name"] in ("episodic", "window"):
            settings["agent.silent_goal"] = "false"
    return settings
