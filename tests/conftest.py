import copy
import functools
import os
import signal
import tempfile
from dataclasses import replace
from pathlib import Path

import hydra
import omegaconf
import pytest
import torch
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import ConfigRepository
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import settings

from curiosity_bench.envs.drone.protocols import PROTOCOLS
from curiosity_bench.experiment import defaults
from curiosity_bench.runs.settings import GROUPS
from curiosity_bench.runtime import process
from curiosity_bench.runtime.threads import use_threads

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# For the commands that tests start: their idle threads would spin on the other test process's core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture(autouse=True, scope="session")
def each_config_parsed_once():
    """Hydra keeps what it has parsed only while it composes one config."""
    load, files = ConfigRepository.load_config, {}

    def load_config(repository, config_path):
        if config_path not in files:
            files[config_path] = load(repository, config_path)
        return copy.deepcopy(files[config_path])  # merging changes it

    ConfigRepository.load_config = load_config
    omegaconf.base.parse = omegaconf._utils.parse = functools.cache(omegaconf.base.parse)


@pytest.fixture(autouse=True, scope="session")
def each_config_composed_once():
    """Hydra would otherwise take longer than most tests. It merges the files once for each choice
    of groups, and its own code then applies the other overrides to a copy."""
    compose = hydra.compose
    for_groups = functools.cache(lambda name, *groups: compose(name, list(groups)))

    def quickly(name, arguments):
        groups = [x for x in arguments if x.partition("=")[0] in (*GROUPS, "+budget/task")]
        values = OverridesParser.create().parse_overrides([x for x in arguments if x not in groups])
        if any(value.is_sweep_override() for value in values):
            return compose(name, arguments)
        config = copy.deepcopy(for_groups(name, *sorted(groups)))
        ConfigLoaderImpl._apply_overrides_to_config(values, config)
        return config

    hydra.compose, composed = quickly, functools.cache(defaults._composed)
    defaults._composed = lambda *arguments: copy.deepcopy(composed(*arguments))


def pytest_sessionstart(session):
    """Keep out of the user's cache, even while tests are collected."""
    cache = tempfile.TemporaryDirectory()
    session.config.add_cleanup(cache.cleanup)
    os.environ["CURIOSITY_BENCH_CACHE"] = cache.name
    # A shell's background job ignores Ctrl-C, and some tests press it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def clean_slate(monkeypatch):
    monkeypatch.delenv("HM3D_ROOT", raising=False)
    # Two test processes share the cores, and threads that wait for each other would crawl.
    monkeypatch.setattr(process, "available_cores", lambda: 1)
    use_threads(1)
    torch.manual_seed(0)


@pytest.fixture
def short_flights(monkeypatch):
    """For tests of what surrounds a flight: held-out ones end after 128 steps."""
    monkeypatch.setitem(PROTOCOLS, "cpu", replace(PROTOCOLS["cpu"], horizons=(128,)))


@pytest.fixture(scope="session")
def tiny_dino(tmp_path_factory):
    """The folder of a DINOv2 with one narrow layer, for tests of what surrounds it."""
    from transformers import Dinov2Config, Dinov2Model

    sizes = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, image_size=28)
    Dinov2Model(sizes).save_pretrained(folder := tmp_path_factory.mktemp("dino"))
    return folder


@pytest.fixture
def reference_scenes():
    """Scenes with frames recorded from Habitat-Sim; docs/development.md gives the layout."""
    root = os.environ.get("CURIOSITY_BENCH_SCENES")
    if not root:
        pytest.skip("CURIOSITY_BENCH_SCENES is not set")
    return Path(root)
