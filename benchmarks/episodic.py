"""The episodic agent in the main job, with and without its linear memory, beside `frontier`."""

from grid import finish, make_row, parse_options, print_rows, run_jobs

JOBS = ("episodic", 0), ("episodic", 1), ("episodic", 2), ("frontier", 0)


def measure(agent: str, seed: int, out: str) -> list[dict]:
    settings = f"env=houses reward=3dgs agent={agent} seed={seed}"
    folder, result = finish("run", *settings.split(), f"out={out}")
    rows = [make_row(agent, seed, folder, result["metrics"])]
    if agent == "episodic":
        folder, result = finish("eval", str(folder), "agent.linear_read=false")
        rows.append(make_row("episodic, linear read zeroed", seed, folder, result["metrics"]))
    return rows


if __name__ == "__main__":
    options = parse_options("episodic", __doc__)
    runs = run_jobs(measure, [(*job, options.out) for job in JOBS], options)
    completeness = {f"completeness_{steps}": 1 for steps in (256, 512, 1024)}
    print_rows(runs, completeness | {"mean_distance": 2, "collisions": 0})
