import json

import pytest

from curiosity_bench.cli.main import main
from curiosity_bench.errors import UsageError
from curiosity_bench.experiment import memory
from curiosity_bench.experiment.build import Experiment
from curiosity_bench.experiment.catalogue import options
from curiosity_bench.experiment.config import compose
from curiosity_bench.experiment.identity import experiment_hash
from curiosity_bench.runs.settings import leaves
from curiosity_bench.training.trainer import Trainer
from tests.helpers import experiment, room, toy_config
from tests.scans.files import save


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("reward=3gds", "Choose from 3dgs, 3dgs_coverage"),
        ("env=_drone", "there is no env"),
        ("train.stepz=5", "Did you mean train.steps"),
        ("reward._target_=os.getcwd", "not a setting"),
        ("houses", "expected KEY=VALUE"),
        ("seed=-1", "seed=-1"),
        ("seed=1,2", "seed=1,2"),
        ("train.steps=many", "train.steps=many"),
        ("train.learning_rate=nan", "train.learning_rate"),
        ("train.minibatches=5", "must divide"),
        ("env.protocol=fast", "'cpu' or 'paper'"),
        ("env.frame_size=8", "too small"),
        ("reward.error.pool=5", "must divide"),
        ("reward.splats.cap=0", "reward.splats.cap=0"),
        ("device=cuda", "device=cuda"),
        ("env=scenes", "set env.root"),
        ("env=scenes env.root=.", "holds one"),
        ("env=hm3d env.root=nowhere", "nowhere does not exist"),
        ("env=hm3d env.root=.", "no HM3D scene"),
        ("env=maze reward=3dgs", "needs the channels colour, depth, pose"),
        ("env=maze reward=rnd agent=bump", "needs the channels contact"),
        ("env=maze env.noise=tv", "'brownian', 'pixel' or 'on_demand'"),
        ("env=maze env.noise_strength=0.5", "needs env.noise=brownian"),
        ("env=maze env.noise=pixel env.noise_strength=2", "env.noise_strength=2"),
        ("env=maze env.map=nowhere.txt", "nowhere.txt: No such file"),
        ("env=maze reward=byol_hindsight_gated reward.hindsight.latent=8", "must equal"),
        ("env=maze reward=icm sizes.horizon=8", "not a setting"),
        ("env=minigrid env.id=MiniGrid-DoorKee-8x8-v0", "Did you mean: `MiniGrid-DoorKey-8x8`"),
        ("env=minigrid env.id=CartPole-v1", "not a MiniGrid task"),
        ("env=minigrid env.id=MiniGrid-Dynamic-Obstacles-5x5-v0 env.noise=remote", "action done"),
        ("env=atari env.id=Montezuma", "Did you mean MontezumaRevenge"),
        ("env=atari env.id=combat", "not an Atari game"),
        ("env=atari env.noise=none env.stickiness=0.1", "needs env.noise=sticky"),
        ("env=mountaincar reward=dora", "a value for each action"),
        ("env=mountaincar reward=rnd train.uniform_mix.start=0.1", "0 with continuous actions"),
        ("env=mountaincar env.id=Pendulum-v1", "Use env=gym"),
        ("env=gym env.kwargs.gravity=3", "unexpected keyword argument 'gravity'"),
        ("env=gym env.kwargs.render_mode=human", "set by the run itself"),
        ("env=maze env.kwargs.size=3", "not a setting"),
        ("env=minigrid env.id=tests.envs.tasks:GridRGB-v0", "Use env=gym"),
        ("env=gym env.id=no_such_package:Task-v0", "no_such_package"),
        ("env.task=pears", "'explore', 'apples' or 'image_goal'"),
        ("env.apples=3", "needs env.task=apples"),
        ("env.task=apples env.apples=0", "env.apples=0"),
        ("env=maze env.task=apples", "not a setting"),
        ("env=maze agent=frontier", "needs the channels depth, pose"),
        ("agent=episodic agent.heads=3", "must divide agent.width"),
        ("agent=episodic agent.linear_every=3", "no linear memory"),
        ("agent=window agent.context=0", "agent.context=0"),
        ("agent=lstm agent.frame.patches=4", "must divide the frame"),
        ("env=atari reward=rnd agent=episodic agent.frame.dino=any", "needs RGB"),
        ("init_from=nowhere", "not a run folder"),
        ("out=/dev/null/runs", "cannot write"),
        ("hydra/launcher=submitit_slurm", "--launcher"),
        ("-m +hydra.launcher.timeout_min=5", "--launch KEY=VALUE"),
        ("env=gym env.id=é b", "quotes twice"),
        ("env=gym env.id=é", "quotes twice"),
        (f"agent.convolutions={'[' * 17}", "nested over 16"),
        ("env=maze reward=rnd train.envs=1000000000", "Lower train.envs"),
        ("env=maze reward=rnd train.rollout_steps=1000000000", "GB of memory"),
        ("env=maze reward=rnd eval.episodes=1000000000", "at most 100,000"),
        ("env=maze reward=rnd agent.hidden=100000000", "memory"),
        ("env=maze reward=re3 reward.capacity=1000000000000", "memory"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line_and_writes_nothing(
    arguments, message, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert main(["run", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("train.envs=2000 train.rollout_steps=1000", "2,000 environments"),
        ("train.envs=4000 train.rollout_steps=1 env.episode_steps=10000", "4,000 environments"),
        ("agent.hidden=5000", "the agent's weights"),
    ],
)
def test_rollouts_environments_and_weights_each_count_against_memory(settings, words, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    experiment("env=maze", "reward=rnd", "train.envs=2000").require_room()
    with pytest.raises(UsageError, match=f"{words}.* there is 1.0 GB"):
        experiment("env=maze", "reward=rnd", *settings.split()).require_room()


def test_a_wrong_hm3d_root_is_an_error_and_no_fallback(capsys, monkeypatch):
    monkeypatch.setenv("HM3D_ROOT", "/no/such/folder")
    assert main(["run", "env=hm3d"]) == 2
    assert "/no/such/folder" in capsys.readouterr().err


def test_a_pairing_is_refused_with_the_missing_channels_named():
    with pytest.raises(UsageError, match="reward=3dgs needs the channels colour, depth, pose"):
        experiment_hash(Experiment(toy_config("reward=3dgs")))


@pytest.mark.parametrize(
    ("group", "name"), [(group, name) for group in ("agent", "reward") for name in options(group)]
)
def test_every_setting_of_a_module_can_be_given(group, name):
    """Hydra cannot set a key inside a section that is copied whole from another."""
    section = compose({group: name})[group]
    given = {
        key: json.dumps(value)
        for key, value in leaves(section, f"{group}.")
        if not key.endswith((".name", "_"))
    }
    assert compose({group: name} | given)[group] == section


def test_the_main_job_keeps_its_floors():
    built = experiment("budget=cpu")
    assert built.env.specs.channels["observation"].shape == (32, 32, 3)
    assert built.settings.train.steps >= 300_000
    assert built.settings.eval.episodes >= 32
    assert built.config["reward"]["splats"]["cap"] >= 50_000
    assert built.config["reward"]["optimise"].items() >= {"every": 16, "views": 10}.items()


def digest(*overrides):
    return experiment_hash(experiment(*overrides))


def test_the_hash_covers_what_defines_a_run_and_nothing_else():
    same = (
        "seed=3",
        "out=there",
        "threads=1",
        "train.checkpoint_seconds=1",
        "train.intrinsic_weight=1",
    )
    assert digest(*same) == digest()
    others = "env.protocol=paper", "train.steps=2048", "reward.error.blur=2", "env.held_out=tuning"
    assert len({digest(), *map(digest, others)}) == 5


def test_the_hash_covers_the_trainers_revision(monkeypatch):
    """That the first revision leaves hashes as they were, the stored runs show."""
    before = digest()
    monkeypatch.setattr(Trainer, "revision", Trainer.revision + 1)
    assert digest() != before


def test_the_hash_follows_a_scenes_contents_and_not_its_place(tmp_path):
    def of(mesh, folder):
        return digest("env=scenes", f"env.root={save(mesh, tmp_path / folder / 'room.glb')}")

    assert of(room(), "here") == of(room(), "there") != of(room(7), "here")


def test_the_hash_follows_a_maps_contents_and_not_its_place(tmp_path):
    def of(row, name):
        (tmp_path / name).write_text(f"#######\n#{row}#\n#######")
        return digest("env=maze", "reward=none", f"env.map={tmp_path / name}")

    assert of("S1234", "here") == of("S1234", "there") != of("S4321", "here")


def test_list_names_the_choices(capsys):
    assert main(["list"]) == 0
    assert "3dgs, 3dgs_coverage" in capsys.readouterr().out
