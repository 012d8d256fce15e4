"""The frame encoder, with and without the real DINOv2."""

import io
import math
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from curiosity_bench.agents.dino import Dino
from curiosity_bench.agents.frames import cut_into_patches, plucker_images
from curiosity_bench.contracts import UsageError
from curiosity_bench.experiment.identity import experiment_hash
from tests.helpers import experiment, make, trainer_for

DINO = "facebook/dinov2-small"
TINY = "reward=none train.envs=2 train.minibatches=1 train.rollout_steps=3 env.train_houses=2"


def test_plucker_images_worked_by_hand():
    # One row of three rays, through the pixels of a 90° view: the outer ones lean by 2 in 3.
    forward, left, right, pause = plucker_images(make("env=houses").specs.camera, (32, 32), (1, 3))
    lean, ahead = 2 / math.sqrt(13), 3 / math.sqrt(13)
    sin, cos = math.sin(math.radians(15)), math.cos(math.radians(15))
    assert pause[0, 2].tolist() == pytest.approx([0, 0, 0, lean, 0, ahead])
    assert forward[0, 2].tolist() == pytest.approx([0, 0.25 * lean, 0, lean, 0, ahead])
    assert left[0, 1].tolist() == pytest.approx([0, 0, 0, -sin, 0, cos])
    assert right[0, 1].tolist() == pytest.approx([0, 0, 0, sin, 0, cos])


def test_the_intended_motions_are_those_that_the_drone_makes():
    env = make("env=houses", num_envs=4)
    before = env.reset(options={"held_out": [0] * 4})[0]["pose"]
    after = env.step(np.arange(4))[0]["pose"]
    np.testing.assert_allclose(before @ env.specs.camera.motions, after, atol=1e-5)


def test_patches_are_squares_of_the_image():
    patches = cut_into_patches(torch.arange(16).view(1, 4, 4, 1), 2)
    assert patches[0].tolist() == [[0, 1, 4, 5], [2, 3, 6, 7], [8, 9, 12, 13], [10, 11, 14, 15]]


def test_dinos_features_are_the_models_own_on_normalised_images():
    dino, frames = Dino(DINO), torch.zeros(2, 8, 8, 3, dtype=torch.uint8)
    frames[0, ..., 0] = 255
    red = torch.tensor([(1 - 0.485) / 0.229, -0.456 / 0.224, -0.406 / 0.225])
    expected = dino._model(red.view(1, 3, 1, 1).expand(1, 3, 224, 224)).last_hidden_state
    assert expected.shape == (1, 257, 384)
    for features in (dino.of_frames(frames), dino.of_goals(frames)):
        torch.testing.assert_close(features[:1].float(), expected, atol=0.02, rtol=0.01)
        assert not torch.allclose(features[0], features[1], atol=0.5)


def test_dino_sees_each_frame_and_goal_once_is_not_saved_and_resumes_exactly(tiny_dino):
    settings = f"{TINY} agent=episodic agent.frame.dino={tiny_dino} env.task=image_goal"
    settings += " train.epochs=3 env.stagger=false env.episode_steps=2 agent.goal_match=false"
    built, seen = experiment(*settings.split()), []
    dino = built.agent.frames.dino
    dino._model.register_forward_pre_hook(lambda _, images: seen.append(len(images[0])))
    trainer, projection = trainer_for(built), built.agent.frames.from_dino.weight.clone()
    trainer.update()
    # Each drone: frames 0 to 2 of one episode, 0 and 1 of the next, and the two goals.
    assert sum(seen) == 2 * (3 + 2 + 2)
    assert not torch.equal(projection, built.agent.frames.from_dino.weight)
    saved = {weight.data_ptr() for weight in built.agent.state_dict().values()}
    assert saved.isdisjoint(weight.data_ptr() for weight in dino._model.parameters())

    restored, file = trainer_for(experiment(*settings.split())), io.BytesIO()
    torch.save(trainer.state_dict(), file)
    file.seek(0)
    restored.load_state_dict(torch.load(file, weights_only=True))
    assert restored.update() == trainer.update()

    digest = experiment_hash(built)
    built.agent.pretrained_sha256 = "of other weights under the same name"
    assert experiment_hash(built) != digest


def test_a_missing_foreign_or_damaged_dino_is_refused(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="cannot load"):
        Dino(str(tmp_path))
    (tmp_path / "config.json").write_text('{"model_type": "vit"}')
    with pytest.raises(UsageError, match="a vit model, not dinov2"):
        Dino(str(tmp_path))
    (tmp_path / "config.json").write_text('{"model_type": "dinov2", "num_hidden_layers": 1}')
    save_file({"layernorm.bias": torch.zeros(768)}, tmp_path / "model.safetensors")
    with pytest.raises(UsageError, match=r"lacks the weights embeddings\.cls_token"):
        Dino(str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UsageError, match="cannot load"):
        Dino(str(tmp_path))
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UsageError, match=r"curiosity_bench\[dino\]"):
        Dino(DINO)
