"""Run the main job and its two baselines over seeds, one at a time, and print a Markdown table.

    python benchmarks/main_job.py [--seeds 0 1 2] [--out DIR] [KEY=VALUE ...]

Time and memory are those of the whole command, so use a new `--out`, on an idle Linux machine.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

AGENTS = ("gru", "bump", "random")


def measure(arguments: list[str]) -> dict[str, float]:
    command = [sys.executable, "-m", "curiosity_bench", "run", *arguments]
    began = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - began
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    result = json.loads(Path(output.splitlines()[-1], "result.json").read_text())
    cost = {
        "steps/s": result["steps_per_second"],
        "seconds": seconds,
        "GB": usage.ru_maxrss / 2**20,
    }
    return result["metrics"] | cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--agents", nargs="+", default=AGENTS)
    parser.add_argument("--out", default="runs/main_job")
    options, overrides = parser.parse_known_args()
    for agent in options.agents:
        common = ["env=houses", "reward=3dgs", f"agent={agent}", f"out={options.out}", *overrides]
        rows = {}
        for seed in options.seeds:
            rows[seed] = measure([*common, f"seed={seed}"])
        names = list(rows[options.seeds[0]])
        if agent == options.agents[0]:
            print("| agent | seed |", " | ".join(names), "|\n" + "|---" * (len(names) + 2) + "|")
        rows["mean"] = {name: fmean(row[name] for row in rows.values()) for name in names}
        for seed, row in rows.items():
            print(
                f"| {agent} | {seed} |", " | ".join(f"{row[n]:.2f}" for n in names), "|", flush=True
            )


if __name__ == "__main__":
    main()
