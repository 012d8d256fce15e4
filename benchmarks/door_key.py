"""MiniGrid DoorKey-8x8 with the task's reward, with and without curiosity."""

from grid import parse_options, print_table, run_grid, spread

ROWS = "rnd", "none", "rnd train.steps=1400000"

if __name__ == "__main__":
    grid = [f"env=minigrid env.id=MiniGrid-DoorKey-8x8-v0 reward={row}" for row in ROWS]
    runs = run_grid(grid, parse_options("door_key", __doc__), also=("training_seconds",))
    columns = {"success": 2, "return": 2, "cells_visited": 1, "training_seconds": 0}
    rows = [
        [row, *(spread(runs[settings], *column) for column in columns.items())]
        for row, settings in zip(ROWS, grid, strict=True)
    ]
    print_table(["Reward", *columns], rows)
