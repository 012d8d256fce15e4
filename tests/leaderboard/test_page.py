import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from curiosity_bench.leaderboard.curves import curve_of
from curiosity_bench.leaderboard.rows import pool
from curiosity_bench.leaderboard.runs import read_runs
from tests.leaderboard.folders import board_of, csv_of, write_runs

NAME = '=1+1 <b id="x">a|b</b>, *é*'
# It clicks the score's heading twice, and leaves what it saw as the page's only text.
CLICKS = """<script>onload = () => {
  const table = document.querySelector(".sortable"), seen = [];
  for (const _ of [1, 2]) {
    table.tHead.rows[0].cells[2].querySelector("button").click();
    seen.push([...table.tBodies[0].rows].map(row => row.cells[2].dataset.number));
  }
  seen.push(document.images[0].naturalWidth, document.querySelectorAll("#x").length);
  document.documentElement.textContent = seen.join(" ");
}</script>"""


def test_a_curve_is_binned_and_banded_where_every_seed_has_episodes(tmp_path):
    curves = [{5: 1, 10: 3, 20: 9, 400: 4}, {10: 0, 20: "", 400: 2}]
    write_runs(tmp_path, [1, 1], curves=curves)
    curve = curve_of(*pool(read_runs([tmp_path], None).runs))
    assert np.array(curve[1:]).tolist() == [[5, 395], [1, 3], [0, 2], [2, 4]]


def test_names_stay_text(tmp_path):
    write_runs(tmp_path, [1], reward=NAME, curves=[{10: 1}])
    board = board_of(tmp_path, title=NAME, failed=[NAME])
    assert csv_of(board)[0]["reward"] == f"'{NAME}"
    markdown, page = board.page.with_name("leaderboard.md").read_text(), board.page.read_text()
    assert not any(text in markdown for text in ("<b", "a|b", "*é"))
    assert "<b id" not in page
    assert page.count("&lt;b id") == 6


def test_the_page_holds_its_pictures_up_to_a_limit(tmp_path):
    (folder,) = write_runs(tmp_path, [1])
    for name in ("map.png", "video.mp4"):
        (folder / name).write_bytes(bytes(3000))
    page = board_of(tmp_path).page.read_text()
    assert re.findall(r'(?:src|href)="(\w+:\w*)', page) == ["data:", "data:image", "data:video"]
    smaller = board_of(tmp_path, media_mb=0.005).page.read_text()
    assert "data:image" in smaller and "data:video" not in smaller
    assert "1 maps and videos are left out" in smaller


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_in_a_browser_it_sorts_by_number_and_shows_maps(tmp_path):
    for reward, score in ((NAME, 9.0), ("rnd", 10.0), ("icm", -1.0)):
        (folder,) = write_runs(tmp_path, [score], reward=reward)
    Image.new("RGB", (7, 5)).save(folder / "map.png")
    page = board_of(tmp_path).page
    page.write_text(page.read_text() + CLICKS)
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--dump-dom"),
        f"--user-data-dir={tmp_path / 'profile'}",
        *["--no-sandbox"] * (os.geteuid() == 0),  # Chromium does not start as root without it
    ]
    done = subprocess.run(["chromium", *flags, page.as_uri()], capture_output=True, timeout=120)
    assert b">-1.0,9.0,10.0 10.0,9.0,-1.0 7 0<" in done.stdout
