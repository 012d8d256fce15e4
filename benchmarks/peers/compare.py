"""Time our trainer and each peer in turn, on one thread, with equal networks, batches and epochs.

Each side is a process that reads a number of updates from a line of its input, makes them, and
prints its steps a CPU-second. docs/performance.md says how to set up the peers.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent
NETWORKS = shlex.quote(str(HERE / "networks.py"))
_PPO = "threads=1 train.envs=8 train.rollout_steps=128 train.epochs=4 train.minibatches=4"
_DOOR_KEY = f"{_PPO} env={NETWORKS}:DoorKey train.extrinsic_weight=1 train.intrinsic_weight=0.05"
_BONUS = f"{_DOOR_KEY} agent={NETWORKS}:Towers reward.minibatches=4 reward.encoder.hidden=[256]"
_BONUS += " reward.encoder.embedding=128"
JOBS = {  # our settings, and the updates in a turn
    "rnd": (f"{_BONUS} reward=rnd reward.predictor=[] reward.trained_share=1", 5),
    "icm": (f"{_BONUS} reward=icm reward.predictor=[256]", 5),
    "lstm": (f"{_DOOR_KEY} agent={NETWORKS}:Recurrent reward=none", 2),
    # CleanRL's predictor takes 16 steps, each on a quarter of a batch: one pass in all.
    "atari": (
        f"{_PPO} env=atari budget=paper device=cpu agent={NETWORKS}:Atari reward=rnd "
        "reward.trained_share=1 reward.minibatches=16",
        1,
    ),
}


def serve(job: str) -> None:
    sys.path.insert(0, str(HERE.parent))
    from timing import build, rate

    _, trainer = build(JOBS[job][0])
    for line in sys.stdin:
        print(rate(trainer, int(line)), flush=True)


def turn(side: subprocess.Popen, updates: int) -> float:
    print(updates, file=side.stdin, flush=True)
    return float(side.stdout.readline() or sys.exit(f"failed: {side.args}"))


def compare(job: str, peer: list[str], turns: int) -> None:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    ours = [sys.executable, __file__, "--serve", job]
    with subprocess.Popen(ours, **pipes) as we, subprocess.Popen(peer, **pipes) as they:
        turn(we, 1), turn(they, 1)  # not counted
        pairs = [[turn(side, JOBS[job][1]) for side in (we, they)] for _ in range(turns)]
    ratios = [we / they for we, they in pairs]
    rates = " | ".join(f"{median(side):,.0f}" for side in zip(*pairs, strict=True))
    spread = f"{median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})"
    print(f"| {job} | {rates} | {spread} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="?", help="that of the peers' virtual environment")
    parser.add_argument("--cleanrl", help="your port of CleanRL's ppo_rnd_envpool.py")
    parser.add_argument("--jobs", nargs="+", choices=JOBS)
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--serve", choices=JOBS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        sys.exit(serve(options.serve))
    jobs = options.jobs or [job for job in JOBS if job != "atari" or options.cleanrl]
    if not options.python or ("atari" in jobs and not options.cleanrl):
        parser.error("name the peers' Python, and for atari also --cleanrl")
    print("| job | ours | peer | ratio |\n|---|---|---|---|")
    for job in jobs:
        script = [options.cleanrl] if job == "atari" else [str(HERE / "theirs.py"), job]
        compare(job, [options.python, *script], options.turns)
