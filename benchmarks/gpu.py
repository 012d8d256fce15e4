"""Check and time all the GPU code within eight minutes, printing as it goes.

python benchmarks/gpu.py [--jobs JOB,JOB] [--no-tests] [KEY=VALUE ...]

Each stage is a process of its own with a time limit, so one that fails or hangs costs no other.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SECONDS = 470
JOBS = {  # settings, and the time limit in seconds
    "voxels": ("env=houses reward=voxels budget=gpu", 90),
    "3dgs": ("env=houses reward=3dgs budget=gpu", 110),
    "paper": ("env=houses reward=3dgs agent=episodic budget=paper", 300),
}
_SPLAT_TESTS = "tests/gpu/test_splats.py", "tests/gpu/test_splat_model.py"
_COMPILE = "from curiosity_bench.splatting.cuda.render import load_gsplat; load_gsplat()"
_BEGAN = time.monotonic()


def say(text: str) -> None:
    print(f"[{time.monotonic() - _BEGAN:3.0f} s] {text}", flush=True)


def start(*arguments: str) -> subprocess.Popen:
    """Start Python, with this environment's `ninja` on the path for gsplat's compile."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {"CURIOSITY_BENCH_GPU": "1", "MAX_JOBS": str(os.cpu_count()), "PATH": path}
    command = [sys.executable, "-u", *arguments]
    return subprocess.Popen(command, cwd=Path(__file__).parents[1], env=os.environ | variables)


def passes(name: str, process: subprocess.Popen, limit: float) -> bool:
    try:
        status = process.wait(min(limit, SECONDS - (time.monotonic() - _BEGAN)))
    except subprocess.TimeoutExpired:
        process.kill()
        say(f"{name}: FAILED, out of time")
        return False
    say(f"{name}: {'FAILED' if status else 'done'}")
    return not status


def joined(*settings: str) -> str:
    """Return the settings as one line, in which the last value of each key stands."""
    words = [word for text in settings for word in shlex.split(text)]
    return shlex.join({word.partition("=")[0]: word for word in words}.values())


def time_job(job: str, overrides: str) -> None:
    """Time one episode's worth of updates, since a splat model's cost depends on its age."""
    import torch
    from timing import build, rate

    with tempfile.TemporaryDirectory() as dino:
        settings = joined(JOBS[job][0], "device=cuda", overrides)
        if job == "paper":
            from transformers import Dinov2Config, Dinov2Model

            # Random weights of DINOv2-base take as long as the real ones, and need no download.
            Dinov2Model(Dinov2Config(image_size=518)).save_pretrained(dino)
            settings = joined(f"agent.frame.dino={dino}", settings)
            build(joined(settings, "train.envs=1 train.rollout_steps=17"))[1].update()  # compiles
        built, trainer = build(settings)
    updates = -(-built.config["env"]["episode_steps"] // trainer.settings.rollout_steps)
    for _ in range(0 if job == "paper" else updates):
        trainer.update()
    print(f"{job}: compiled and warm", flush=True)
    line = f"{job}: {rate(trainer, updates, time.perf_counter):,.0f} steps a second"
    if built.device.type == "cuda":
        memory = torch.cuda.max_memory_allocated() / 2**30
        line += f" on {torch.cuda.get_device_name()}, in {memory:.1f} GB"
    print(line, flush=True)


def check_and_time(jobs: list[str], tests: bool, overrides: list[str]) -> bool:
    outcomes, pytest = [], ("-m", "pytest", "-q", "--tb=short", "--numprocesses=5")
    compiling = start("-c", _COMPILE) if tests or jobs != ["voxels"] else None
    if tests:
        others = start(*pytest, "tests/gpu", *(f"--ignore={name}" for name in _SPLAT_TESTS))
        outcomes.append(passes("the tests without gsplat", others, 170))
    if compiling:  # nothing is timed while it takes the cores
        outcomes.append(passes("gsplat's compile", compiling, 240))
    if tests:
        outcomes.append(passes("the splat tests", start(*pytest, *_SPLAT_TESTS), 90))
    for job in jobs:
        outcomes.append(passes(job, start(__file__, "--time", job, *overrides), JOBS[job][1]))
    return all(outcomes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=lambda text: text.split(","), default=list(JOBS))
    parser.add_argument("--no-tests", action="store_true")
    parser.add_argument("--time", choices=JOBS, help=argparse.SUPPRESS)
    options, overrides = parser.parse_known_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"there is no job {min(unknown)}; choose from {', '.join(JOBS)}")
    if options.time:
        time_job(options.time, shlex.join(overrides))
    else:
        sys.exit(not check_and_time(options.jobs, not options.no_tests, overrides))
