import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image

from curiosity_bench.experiment.catalogue import BUILT_IN
from curiosity_bench.leaderboard.curves import curve_of
from curiosity_bench.leaderboard.rows import pool
from curiosity_bench.leaderboard.runs import read_runs
from curiosity_bench.runs.about import CONFIGS
from curiosity_bench.runtime.documents import read_yaml
from tests.leaderboard.folders import board_of, csv_of, write_runs

NAME = '=1+1 <b id="x">a|b</b>, *é*'
# It uses the page in a frame of a given width, and leaves what it saw as the only text.
VISIT = """<iframe width=%d height=800></iframe><script>
const frame = document.querySelector("iframe");
frame.srcdoc = %s;
frame.onload = () => {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const table = all(".sortable")[0], rows = () => [...table.tBodies[0].rows], seen = {sorted: []};
  for (const _ of [1, 2]) {
    table.tHead.rows[0].cells[2].querySelector("button").click();
    seen.sorted.push(rows().map(row => Number(row.cells[2].dataset.number)));
  }
  seen.beats = rows()[1].querySelector(".Beats").textContent;
  seen.scoreEnds = Math.max(...rows().map(row => row.cells[2].getBoundingClientRect().right));
  table.parentNode.scrollLeft = 1000;
  seen.nameStarts = rows()[0].cells[1].getBoundingClientRect().left;
  seen.overflow = page.documentElement.scrollWidth - page.documentElement.clientWidth;
  seen.compared = all("#compare tbody td").map(cell => cell.textContent.trim());
  all(".chart button")[1].click();
  seen.picked = all("g.picked").map(line => line.dataset.method);
  seen.picture = page.images[0].naturalWidth;
  seen.injected = all("#x").length;
  document.documentElement.textContent = encodeURIComponent(JSON.stringify(seen));
};</script>"""
GLANCE = """<iframe width=%d height=800></iframe><script>
const frame = document.querySelector("iframe");
frame.srcdoc = %s;
frame.onload = () => {
  const table = frame.contentDocument.querySelector("#overall table");
  const {right, bottom} = table.rows[1].cells[4].getBoundingClientRect();
  const edge = table.parentNode.getBoundingClientRect().right;
  const seen = {right, bottom, edge, heading: table.rows[0].cells[4].textContent};
  document.documentElement.textContent = encodeURIComponent(JSON.stringify(seen));
};</script>"""
WIDTHS = """<iframe width=%d height=800></iframe><script>
const frame = document.querySelector("iframe");
frame.srcdoc = %s;
frame.onload = () => {
  const tables = [...frame.contentDocument.querySelectorAll(".wide:has(.Notes)")];
  const seen = {hidden: tables.map(table => table.scrollWidth - table.clientWidth)};
  document.documentElement.textContent = encodeURIComponent(JSON.stringify(seen));
};</script>"""
PUBLISHED_PAGE = Path(__file__).parents[2] / "leaderboard" / "index.html"
needs_browser = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")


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
    assert "&lt;b id" in page


def test_the_page_holds_its_pictures_up_to_a_limit(tmp_path):
    (folder,) = write_runs(tmp_path, [1])
    for name in ("map.png", "video.mp4"):
        (folder / name).write_bytes(bytes(3000))
    page = board_of(tmp_path).page.read_text()
    assert re.findall(r'(?:src|href)="(\w+:\w*)', page) == ["data:", "data:image", "data:video"]
    smaller = board_of(tmp_path, media_mb=0.005).page.read_text()
    assert "data:image" in smaller and "data:video" not in smaller
    assert "1 maps and videos are left out" in smaller


def visit(page, script, width, scratch):
    framed = scratch / "framed.html"
    framed.write_text(script % (width, json.dumps(page.read_text()).replace("<", r"\u003c")))
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--dump-dom"),
        f"--user-data-dir={scratch / 'profile'}",
        *["--no-sandbox"] * (os.geteuid() == 0),  # Chromium does not start as root without it
    ]
    done = subprocess.run(["chromium", *flags, framed.as_uri()], capture_output=True, timeout=120)
    return json.loads(unquote(re.search(r"%7B.*%7D", done.stdout.decode())[0]))


@needs_browser
def test_a_phone_shows_all_three_overall_scores_of_the_leader(tmp_path):
    seen = visit(PUBLISHED_PAGE, GLANCE, 390, tmp_path)
    assert seen["heading"] == "With noise"
    assert seen["right"] <= seen["edge"] and seen["bottom"] < 800


@needs_browser
def test_a_laptop_shows_every_tables_notes_without_scrolling(tmp_path):
    assert set(visit(PUBLISHED_PAGE, WIDTHS, 1280, tmp_path)["hidden"]) == {0}


@needs_browser
@pytest.mark.parametrize("width", [390, 1280])
def test_in_a_browser_it_sorts_compares_and_fits(tmp_path, width):
    for reward, score in ((NAME, 9.0), ("rnd", 10.0), ("icm", -1.0)):
        scores = [score - 0.25, score + 0.25]
        folder, _ = write_runs(tmp_path, scores, reward=reward, curves=[{10: 1}] * 2)
    Image.new("RGB", (7, 5)).save(folder / "map.png")
    seen = visit(board_of(tmp_path).page, VISIT, width, tmp_path)
    assert seen["sorted"] == [[-1, 9, 10], [10, 9, -1]]
    assert seen["beats"] == "100% over icm + gru"
    assert seen["compared"][1:] == ["1.00 (0.50 to 1.50)", "first", "10.00", "9.00"]
    assert (seen["picked"], seen["picture"], seen["injected"]) == ([f"{NAME} + gru"], 7, 0)
    assert seen["scoreEnds"] < width and seen["nameStarts"] >= 0 and seen["overflow"] == 0


def test_every_built_in_reward_and_agent_is_explained():
    glossary = read_yaml(CONFIGS.parent / "leaderboard" / "glossary.yaml")
    assert all(glossary[group].keys() == BUILT_IN[group] for group in ("reward", "agent"))


def test_a_command_names_no_folder_of_the_machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    typed = f"python -m curiosity_bench run reward={tmp_path}/a.py+{Path.home()}/b.py threads=1"
    write_runs(tmp_path, [1], command=typed)
    assert "run &#39;reward=a.py+~/b.py&#39;</code>" in board_of(tmp_path).page.read_text()
