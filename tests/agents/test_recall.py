"""Learning a task whose answer is known. `scripts/studies/cue_recall.py` runs it at full length."""

from statistics import fmean

import numpy as np
import pytest

from curiosity_bench.experiment import results
from tests.helpers import experiment, make, trainer_for


def test_only_the_first_frame_tells_which_answer_pays():
    env = make("env=recall env.delay=3", num_envs=40)
    cues = env.reset(seed=0)[0]["observation"].argmax(1)
    assert set(cues) == {0, 1, 2, 3}
    for symbol in (4, 4, 5):
        frames, rewards, terminated, *_ = env.step(cues)
        assert (frames["observation"] == np.eye(6)[symbol]).all()
        assert not rewards.any()
        assert not terminated.any()
    _, rewards, terminated, _, info = env.step(np.zeros(40, int))
    assert terminated.all()
    assert rewards.tolist() == info["final_info"]["success"].tolist() == (cues == 0).tolist()


@pytest.mark.parametrize(
    "agent", ["gru", *(pytest.param(x, marks=pytest.mark.slow) for x in ("lstm", "episodic"))]
)
def test_a_cue_beyond_the_reach_of_attention_is_recalled_by_long_memories(agent):
    """That attention alone cannot reach so far is tested exactly, in `test_memories.py`."""
    settings = "env=recall budget=cpu reward=none env.delay=7 train.steps=60000 eval.episodes=128"
    built = experiment(*f"{settings} agent={agent}".split())
    trainer = trainer_for(built)
    while trainer.steps < built.settings.train.total_steps:
        trainer.update()
    success = fmean(episode.metrics["success"] for episode in results.play(built))
    assert success > 0.9
