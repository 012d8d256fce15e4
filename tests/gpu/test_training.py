import json
import math
import sys
from importlib.util import find_spec

import pytest
import torch

from curiosity_bench import api
from curiosity_bench.cli.main import main
from curiosity_bench.experiment.catalogue import options
from curiosity_bench.experiment.device import choose_device
from curiosity_bench.runtime.devices import CPU, call_on, device_of, moved
from curiosity_bench.splatting.cuda.render import load_gsplat
from curiosity_bench.training.trainer import Trainer
from tests.agents.sequences import LEARNED
from tests.api.test_curiosity import PLANE, rounds, wander
from tests.helpers import collect, experiment, trainer_for

MAZE = "env=maze env.episode_steps=8 train.envs=4 train.rollout_steps=6 train.epochs=1"
DRONE = "env.train_houses=1 env.episode_steps=4 train.envs=2 train.minibatches=1 train.epochs=1"
LEARNED_REWARDS = [
    r
    for r in options("reward")
    if r not in ("none", "count", "area") and r[:4] not in ("3dgs", "voxe", "firs")
]


def on_gpu(settings):
    built = experiment(*settings.split(), "device=cuda")
    built.move_to_device()
    return built


def test_tensors_on_two_devices_do_not_mix(gpu):
    """Or the stand-in would let the other tests pass unearned."""
    made = call_on(gpu, torch.ones, 2)
    with pytest.raises(RuntimeError):
        made + torch.ones(2)
    with pytest.raises(TypeError):
        (2 * made).numpy()
    assert (made.cpu() + torch.ones(2)).numpy().tolist() == [2, 2]


@pytest.mark.parametrize("reward", LEARNED_REWARDS)
def test_a_reward_pays_as_on_the_cpu_and_learns(gpu, reward):
    built = experiment(*MAZE.split(), f"reward={reward}")
    rollout, ours = collect(built, 6).rollout, on_gpu(f"{MAZE} reward={reward}").reward
    assert device_of(ours) == gpu
    state = call_on(gpu, ours.initial_state, 4)
    before = [tensor.clone() for tensor in ours.state_dict().values() if torch.is_tensor(tensor)]
    assert all(map(math.isfinite, call_on(gpu, ours.update, rollout, state).values()))
    after = [tensor for tensor in ours.state_dict().values() if torch.is_tensor(tensor)]
    assert not all(map(torch.equal, before, after))
    built.reward.load_state_dict(moved(ours.state_dict(), CPU))
    with torch.no_grad():
        paid, _ = call_on(gpu, ours.score, rollout, state)
        expected, _ = built.reward.score(rollout, built.reward.initial_state(4))
    if "hindsight" not in reward:  # those draw noise, from another generator
        torch.testing.assert_close(paid.cpu(), expected, rtol=1e-2, atol=1e-3)


def test_the_colour_bonus_pays_as_on_the_cpu(gpu):
    settings = f"{DRONE} reward=ngu_colours"  # whose other part pays nothing before an update
    built, ours = experiment(*settings.split()), on_gpu(settings).reward
    rollout = collect(built, 8, draws=torch.linspace(0, 5, 16).view(8, 2) % 1).rollout
    paid, _ = call_on(gpu, ours.score, rollout, call_on(gpu, ours.initial_state, 2))
    expected, _ = built.reward.score(rollout, built.reward.initial_state(2))
    assert expected.max() > 0
    torch.testing.assert_close(paid.cpu(), expected)


@pytest.mark.parametrize(
    "agent",
    ["gru", *(f"{x} agent.goal_match=false" for x in (*LEARNED, "episodic agent.frame.dino=DINO"))],
)
def test_an_agent_acts_nearly_as_on_the_cpu_and_learns(gpu, agent, tiny_dino):
    agent = agent.replace("DINO", str(tiny_dino))
    settings = f"{DRONE} train.rollout_steps=3 env.task=image_goal reward=none agent={agent}"
    built, plain = on_gpu(settings), experiment(*settings.split())
    built.agent.actor.weight.data *= 100
    plain.agent.load_state_dict(moved(built.agent.state_dict(), CPU))
    ours, expected = (
        collect(b, 1, draws=torch.zeros(1, 2)).behaviour_log_probs.cpu() for b in (built, plain)
    )
    assert 0 < (ours - expected).abs().max() < 0.1, "in bf16"
    row, episodes = trainer_for(built).update()
    assert episodes and all(map(math.isfinite, row.values()))
    assert not torch.equal(built.agent.actor.weight.cpu(), plain.agent.actor.weight)


def test_a_run_resumes_and_its_folder_opens_without_a_gpu(gpu, tmp_path, monkeypatch):
    arguments = f"run budget=smoke {MAZE} train.steps=48 reward=byol_explore device=cuda".split()
    arguments += ["train.checkpoint_seconds=0", f"out={tmp_path}"]
    arguments += [f"eval.video_steps={2 if find_spec('imageio_ffmpeg') else 0}"]
    update = Trainer.update
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Trainer, "update", lambda self: sys.exit() if self.steps else update(self))
        main(arguments)
    assert main(arguments) == 0
    (folder,) = tmp_path.iterdir()
    result = json.loads((folder / "result.json").read_text())
    assert (result["platform"]["device"], result["resumes"], result["resume_exact"]) == (
        "cuda",
        1,
        False,
    )
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert main(["eval", str(folder), "eval.video_steps=0"]) == 0
    (again,) = folder.glob("eval/*/result.json")
    assert json.loads(again.read_text())["policy_sha256"] == result["policy_sha256"]


def test_a_reward_written_for_the_cpu_stays_there(gpu):
    built = on_gpu(f"{MAZE} reward=examples/first_sight.py:FirstSight")
    assert (device_of(built.agent), device_of(built.reward)) == (gpu, CPU)
    assert trainer_for(built).update()[0]["reward/intrinsic"] > 0


def test_auto_takes_a_gpu_for_the_budgets_that_fill_one(gpu):
    pairs = ("auto", "paper"), ("auto", "gpu"), ("auto", "cpu"), ("cpu", "paper")
    assert [choose_device(*pair) for pair in pairs] == [gpu, gpu, CPU, CPU]


def test_a_missing_gsplat_is_named_before_any_work(gpu, monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(sys.modules, "gsplat.cuda._backend", None)
    monkeypatch.setattr(
        "curiosity_bench.splatting.cuda.render.load_gsplat", load_gsplat.__wrapped__
    )
    assert main(["run", "budget=smoke", "device=cuda", f"out={tmp_path}"]) == 2
    assert "needs gsplat" in capsys.readouterr().err and not any(tmp_path.iterdir())
    built = experiment("budget=paper", "agent=gru", "train.envs=1", "env.train_houses=1")
    built.move_to_device()
    assert "needs gsplat" in capsys.readouterr().err and device_of(built.agent) == gpu


def test_a_composed_reward_in_a_users_loop_gives_the_cpus_bonuses(gpu):
    on_cpu, ours = (api.Curiosity(PLANE, "icm+e3b", {"device": x}) for x in ("cpu", "cuda"))
    assert device_of(ours.reward) == gpu
    rounds(ours, 2)
    on_cpu.load_state_dict(moved(ours.state_dict(), CPU))
    ours.reset()
    bonuses = ours.score(*(torch.tensor(x).to(gpu) for x in wander()))
    assert bonuses.device == gpu and bonuses.any()
    assert bonuses.cpu().numpy() == pytest.approx(on_cpu.score(*wander()), abs=1e-2)
