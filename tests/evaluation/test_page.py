import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from evaluation.scenes import SQUARE, lay_out, sheet

from pcfix.evaluation.report import previews

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --window-size=1300,900 --virtual-time-budget=2000 --dump-dom"
# Acts as a user would, and leaves what it saw in the title.
PROBE = """<script>
const pictures = () => [...document.querySelectorAll("canvas")].map((canvas) => {
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  let green = 0, red = 0;
  for (let i = 0; i < pixels.length; i += 4) {
    green += pixels[i + 1] > 80 && pixels[i] < 50;
    red += pixels[i] > 100 && pixels[i + 1] < 50;
  }
  return { green, red };
});
const cards = () => [...document.querySelectorAll(".card b")].filter((b) => b.offsetParent).map((b) => b.textContent);
const seen = { first: pictures(), cards: cards(), legend: document.querySelector(".legend").innerText };
seen.verdict = document.querySelector(".verdict").innerText;
// On paper: the rules for print, at the width of A4 within its margins.
const cut = () => [...document.querySelectorAll(".scroll")].filter((box) => box.scrollWidth > box.clientWidth).length;
const paper = [...document.styleSheets[0].cssRules].find((rule) => rule.media?.mediaText === "print");
seen.cut = [cut()];
[paper.media.mediaText, document.body.style.width] = ["all", "186mm"];
seen.cut.push(cut());
[paper.media.mediaText, document.body.style.width] = ["print", ""];
const target = document.getElementById("panels");
target.setPointerCapture = () => {};
requestAnimationFrame = (paint) => setTimeout(paint);
target.dispatchEvent(new PointerEvent("pointerdown", { clientX: 0, clientY: 0 }));
target.dispatchEvent(new PointerEvent("pointermove", { clientX: 0, clientY: -70 }));
setTimeout(() => {
  seen.turned = pictures();
  document.querySelector("tr[data-file='1']").click();
  document.title = JSON.stringify({ ...seen, second: cards(), requests: performance.getEntriesByType("resource") });
}, 100);
</script>"""


def page_of(run, *arguments):
    assert run("eval", *arguments, "--mesh", "mesh.off", "--report", "report.html")[0] == 0
    return Path("report.html").read_text("utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such file names")
def test_names_stay_text_and_nothing_is_fetched(run, tmp_path):
    name = "<script>\"$title'&<!--"
    lay_out(tmp_path / name, {f"{name}/{name}.ply": sheet(), "b.ply": sheet() * 1000})
    page = page_of(run, name)
    assert html.escape(name) in page and name not in page
    assert "different units" in page
    assert not re.search(r"https?:|src=|@import", page)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such file names")
def test_methods_and_units_stay_text(run, tmp_path):
    name = "<img>\"$title'&<!--"
    lay_out(tmp_path, {f"{folder}/{file}.ply": sheet() for folder in (name, "other") for file in (name, "b")})
    page = page_of(run, name, "other", "--unit", "</script><img>", "--tolerance", "1")
    assert html.escape(name) in page and "<img" not in page and page.count("</script>") == 2


def test_the_page_names_files_but_not_their_folders(run, tmp_path):
    secret = tmp_path / "secret"
    lay_out(secret, {"scans/a.ply": sheet(), "scans/lonely.ply": sheet(), "cad/a.off": SQUARE, "cad/spare.off": SQUARE})
    run(
        "eval", secret / "scans", "--mesh", secret / "cad", "--input", tmp_path / "noisy.ply", "--report", "report.html"
    )
    page = Path("report.html").read_text("utf-8")
    assert "scans/lonely.ply: no mesh of this name in cad" in page and "cad/spare.off" in page and "noisy.ply" in page
    assert "secret" not in page and tmp_path.name not in page


def test_only_the_worst_files_keep_a_view(run, monkeypatch):
    monkeypatch.setattr(previews, "MOST_VIEWS", 2)
    data = json.loads(re.search(r'id="data">(.*?)</script>', page_of(run, "."))[1])
    assert [file["view"] and round(file["view"]["mean"], 9) for file in data["files"]] == [None, 0.03, 0.01]


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_view_is_coloured_and_turns_and_no_column_is_cut(run, tmp_path):
    lay_out(tmp_path / "results", {"a.ply": sheet(1.234e-6, 60), f"{'b' * 80}.ply": sheet(0.01)})
    lay_out(tmp_path, {"high.ply": sheet(0.03)})
    page = page_of(run, "results", "--input", "high.ply", "--reference", "clean.ply", "--tolerance", "0.015")
    (tmp_path / "probed.html").write_text(page + PROBE, "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}"]
    command.append((tmp_path / "probed.html").as_uri())
    dom = subprocess.run(command, check=True, capture_output=True, encoding="utf-8", timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
    before, after = seen["first"]
    assert before["red"] > 1000 and after["green"] > 1000 and before["green"] == after["red"] == 0
    assert 0 < seen["turned"][1]["green"] < after["green"] / 2  # now nearly edge-on
    assert "+0.03 or more" in seen["legend"] and seen["verdict"].startswith("100.0% within 0.015")
    assert seen["cut"] == [0, 0]
    assert (len(seen["cards"]), seen["second"], seen["requests"]) == (5, [*["0.01000"] * 4, "+0.01000"], [])
