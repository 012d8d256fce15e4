"""What each of two processes does for `test_sharing.py`. One launch serves all of its tests."""

import json
from pathlib import Path

import torch

from curiosity_bench import api
from curiosity_bench.contracts import Optimiser, Reward, RunningMoments, UsageError
from curiosity_bench.experiment.config import parse_overrides
from curiosity_bench.nn.digest import weights_digest
from curiosity_bench.runtime import distributed
from curiosity_bench.runtime.launch import rank
from curiosity_bench.training.trainer import Trainer
from tests.helpers import experiment

SHORT = "env=maze env.episode_steps=11 budget=smoke train.steps=512 eval.video_steps=2"
REWARDS = "byol_hindsight", "count", "deir", "ngu", "re3"
seen = {"trainer": None, "stop_at": None}


class Mine(Reward):
    """It is written with no thought of other processes."""

    def __init__(self, specs, seed):
        super().__init__(specs, seed)
        self.guess, self.moments = torch.nn.Parameter(torch.zeros(())), self.running_moments()
        self.adam = self.optimiser([self.guess], learning_rate=0.1)

    def score(self, rollout, state):
        return (rollout.actions - self.guess).square(), state

    def update(self, rollout, state):
        self.moments.update(rollout.actions)
        self.adam.step(self.score(rollout, state)[0].mean())
        return {}


class Drifting(Mine):
    def update(self, rollout, state):
        self.guess.data += rollout.actions.float().mean()
        return {}


def watched(trainer, update=Trainer.update):
    seen["trainer"] = trainer
    if trainer.steps == seen["stop_at"]:
        raise UsageError("stopped")
    return update(trainer)


def run(*settings, stop_at=None):
    seen["stop_at"] = stop_at
    try:
        result = api.run(parse_overrides([*SHORT.split(), *settings])).result
    except UsageError as error:
        return str(error)
    trainer = seen["trainer"]
    learned = [x for x in trainer.reward.state_dict().values() if isinstance(x, torch.Tensor)]
    return {
        "result": result,
        "weights": [
            weights_digest(trainer.agent),
            *(x.double().square().sum().item() for x in learned),
        ],
        "last_seen": trainer.state_dict()["actor"]["observations"]["observation"].tolist(),
    }


def sums(number):
    """Process 0 has the sample 1 and gradients 2, 6 and none. Process 1 has 3, 5 and just a 6."""
    weights = [torch.nn.Parameter(torch.zeros(())) for _ in range(3)]
    moments, optimiser = RunningMoments(decay=0.5), Optimiser(weights, learning_rate=1)
    with distributed.in_step():
        moments.update(torch.tensor([3.0, 5.0] if number else [1.0]))
        norm = optimiser.step(6 * weights[0] if number else 2 * weights[0] + 6 * weights[1])
    return [moments.weight.item(), moments.mean.item(), moments.variance.item(), norm]


def houses_flown():
    env = experiment("env.train_houses=4", "reward=none", "train.envs=8").env
    load, numbers = env._scenes.load, set()
    env._scenes.load = lambda split, number: numbers.add(number) or load(split, number)
    env.reset(seed=0)
    return sorted(numbers)


if __name__ == "__main__":
    Trainer.update, own = watched, "tests.training.shared_runs"
    saving = "reward=byol_hindsight", "train.checkpoint_seconds=0"
    report = {name: run(f"reward={name}") for name in REWARDS}
    report["mine"] = run(f"reward={own}:Mine")
    report["stopped"] = [run(*saving, f"out={out}", stop_at=256) for out in ("resumed", "left")]
    report["resumed"] = run(*saving, "out=resumed")
    report["drifting"] = run(f"reward={own}:Drifting")
    report["uneven"] = run("reward=none", "train.envs=6")
    report |= {"sums": sums(rank()), "houses": houses_flown()}
    Path(f"{rank()}.json").write_text(json.dumps(report))
