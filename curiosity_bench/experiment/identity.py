"""The hash that tells one experiment from another."""

import hashlib
import json
from dataclasses import asdict, replace

from curiosity_bench.contracts import Provenance
from curiosity_bench.experiment.build import Experiment, class_of
from curiosity_bench.experiment.plugins.settings import own_keys
from curiosity_bench.runs.migrations import NEUTRAL_IN_ANY_MODULE
from curiosity_bench.runs.settings import Config, defining_settings, plugin_groups, reward_parts
from curiosity_bench.training.trainer import Trainer


def short_hash(text: str) -> str:
    """Return the first 12 hexadecimal digits of the SHA-256 of `text`."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def experiment_hash(experiment: Experiment, parent: str | None = None) -> str:
    """Return a hash that is equal for runs that differ only in their seed, wherever they ran.

    `parent` is a digest of what the agent started from, if it is fine-tuned.
    """
    return _hash(experiment, parent, experiment.provenance, experiment.sample_env.revision)


def hash_under_first_readers(experiment: Experiment, parent: str | None) -> str | None:
    """Return the hash that a run in scene files had before results gave a `scenes_version`."""
    facts = dict(experiment.provenance.facts)
    if facts.pop("scenes_version", None) is None:
        return None
    return _hash(experiment, parent, replace(experiment.provenance, facts=facts), 1)


def _plugins_keys(config: Config) -> set[str]:
    """Return the keys that plugins declare, so that a new setting of ours changes no such hash."""
    parts = reward_parts(config)
    groups = (group for group in plugin_groups(config) if not (parts and group == "reward"))
    keys = {key for group in groups for key in own_keys(group, class_of(config, group))}
    for label, alone in parts.items():
        in_part = (key for key in _plugins_keys(alone) if key.startswith("reward."))
        keys |= {key.replace(".", f".{label}.", 1) for key in in_part}
    return keys.difference(NEUTRAL_IN_ANY_MODULE)


def _hash(
    experiment: Experiment, parent: str | None, provenance: Provenance, env_revision: int
) -> str:
    settings = defining_settings(experiment.config, _plugins_keys(experiment.config))
    if parent:
        settings["init_from"] = parent
    if experiment.agent.pretrained_sha256:
        settings["agent.pretrained_sha256"] = experiment.agent.pretrained_sha256
    revisions = [env_revision, experiment.reward.revision, experiment.agent.revision]
    if Trainer.revision > 1:  # older runs had the first, and their hashes leave it out
        revisions.append(Trainer.revision)
    definition = [settings, asdict(provenance), revisions]
    return short_hash(json.dumps(definition, sort_keys=True))
