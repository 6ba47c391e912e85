"""The HTML reports of `sweep`, `profile` and `map`, as headless Chromium shows them."""

import csv
import html
import json
import os
import re
import shutil
import subprocess

import pytest

HOSTILE = ["<img src=x onerror=hacked=1>", "<!--<script>", "{data}&amp;'\"`${hacked=1}\u2028", os.fsdecode(b"caf\xe9")]
CLOSING = "<"  # a folder, so that the path of the next file holds a closing tag
INSIDE = "script><script>hacked=1;.cfg"

BEFORE = "<script>faults = []; onerror = (message) => faults.push(message);</script>"
AFTER = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const press = (selector, text) => all(selector).find((node) => node.textContent === text).click();
const hover = (node) => (node.dispatchEvent(new Event("mouseenter")), texts("#tip:not([hidden]) :is(b, dd)"));
let result;
try { result = (() => { %s })(); } catch (error) { faults.push(String(error)); }
const drawn = document.querySelector("main").innerHTML.replaceAll(/base64,[^"]*/g, "");
if (/NaN|undefined|Infinity|null/.test(drawn)) faults.push("a value is missing");
if (window.hacked || all("img").length) faults.push("a name became markup");
document.documentElement.textContent = JSON.stringify({ faults, result });
</script>"""


@pytest.fixture
def browse(work):
    """Opens a page, runs the body of a JavaScript function in it, and returns its result."""

    def call(name, script):
        page = (work / name).read_text(encoding="utf-8")
        assert not re.search(r"https?:|url\(|@import", page.replace("http://www.w3.org/2000/svg", ""))
        probe = work / "probe.html"
        probe.write_text(page.replace("<body>", "<body>" + BEFORE) + AFTER % script, encoding="utf-8")
        offline = ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            f"--user-data-dir={work}/browser",
        ]
        done = subprocess.run(
            ["chromium", *flags, *offline, "--dump-dom", probe.as_uri()], capture_output=True, check=True
        )
        answer = json.loads(html.unescape(re.search(r"<html[^>]*>(.*)</html>", done.stdout.decode(), re.DOTALL)[1]))
        assert answer["faults"] == []
        return answer["result"]

    return call


def copies(work, names):
    return [shutil.copy(work / "net.cfg", work / f"{name}.cfg") for name in names]


def as_shown(name):
    return os.fsencode(name).decode(errors="replace")


@pytest.mark.slow
def test_the_report_of_a_sweep(run, browse, labelled):
    text = (labelled / "net.cfg").read_text()
    (labelled / "net.cfg").write_text(text.replace("[maxpool]", "[convolutional]\nfilters=4\nsize=3\npad=1\n[maxpool]"))
    cfgs = copies(labelled, HOSTILE)
    run("sweep absent.cfg", *cfgs, "-size 32,64 -runs 2 -data set.data -steps 5 -out out", status=1)
    with (labelled / "out/results.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    seen = browse(
        "out/report.html",
        """const seen = { verdict: texts(".verdict h2"), trained: all(".dot").length };
        seen.whiskers = all(".whisker").length;
        seen.tip = hover(all(".dot.winner")[0]);
        press(".choices button", "NWOT");
        seen.scored = all(".dot").length;
        seen.front = all(".front:not(.minor)")[0].points.length / 2;
        press(".choices button", "<!" + "--<" + "script>");
        seen.lit = all(".dot:not(.muted)").map((dot) => hover(dot)[0]);
        press("th button", "latency, ms");
        seen.ascending = texts("tbody td:first-child");
        press("th button", "latency, ms");
        seen.descending = texts("tbody td:first-child");
        all("input")[0].value = "IMG";
        all("input")[0].dispatchEvent(new Event("input"));
        return { ...seen, filtered: all("tbody tr:not([hidden])").length };""",
    )
    (winner,) = [row for row in rows if row["status"] == "winner"]
    assert seen["verdict"] == seen["tip"][:1] == [winner["name"]]
    assert float(seen["tip"][1]) == pytest.approx(float(winner["latency_ms"]), abs=0.00501)
    assert seen["trained"] == seen["whiskers"] == sum(row["map"] != "" for row in rows)
    assert seen["scored"] == 8
    assert seen["front"] == sum(row["nwot_front"] == "1" for row in rows)
    assert set(seen["lit"]) == {"<!--<script>-32", "<!--<script>-64", winner["name"]}
    latency = {row["name"]: float(row["latency_ms"]) for row in rows if row["latency_ms"]}
    assert set(latency) == {f"{as_shown(name)}-{size}" for name in HOSTILE for size in (32, 64)}
    for order, reverse in [("ascending", False), ("descending", True)]:
        assert seen[order][-1] == "absent"
        assert [latency[name] for name in seen[order][:-1]] == sorted(latency.values(), reverse=reverse)
    assert seen["filtered"] == 2


@pytest.mark.slow
def test_the_report_of_a_sweep_without_a_winner(run, browse):
    run("sweep v1.cfg -runs 1 -max-ms 1e-5 -out out", status=1)
    assert browse("out/report.html", 'return texts(".verdict > *")') == [
        "No winner",
        "No candidate with a result is fast enough.",
    ]


@pytest.mark.slow
def test_the_report_of_a_profile(run, browse, work):
    (work / CLOSING).mkdir()
    cfgs = [shutil.copy(work / "net.cfg", work / CLOSING / INSIDE), *copies(work, HOSTILE[:1] + HOSTILE[2:])]
    timed = json.loads(run("profile", *cfgs, "colour.cfg -runs 2 -json -html report.html").stdout)
    seen = browse(
        "report.html",
        """const cells = (column) => texts(`main > section td:nth-child(${column})`);
        const seen = { names: cells(1), ms: cells(3), dots: all(".dot").map(hover), roofs: all(".roof").length };
        seen.scale = all("svg")[0].clientWidth / all("svg")[0].viewBox.baseVal.width;
        all(".choosable").at(-1).click();
        return { ...seen, titles: texts("h2"), kinds: texts("main > div td:nth-child(2)") };""",
    )
    assert seen["names"] == [as_shown(cfg.stem) for cfg in cfgs] + ["colour"]
    assert [float(ms) for ms in seen["ms"]] == pytest.approx([each["forward_ms"] for each in timed], abs=0.00501)
    assert [tip[:2] for tip in seen["dots"]] == [["Layer 1", "convolutional"]]
    assert seen["roofs"] == 2
    assert seen["scale"] > 0.85, "the chart's text shrinks in a narrow window"
    assert seen["titles"] == ["Side by side", "Time per layer: colour at 32x32", "Roofline"]
    assert seen["kinds"] == [layer["kind"] for layer in timed[-1]["layers"]]


@pytest.mark.slow
def test_the_report_of_map(run, browse, work, paint):
    names = [HOSTILE[0], "</script><script>hacked=1</script>"]
    (work / "net.names").write_text("\n".join(names))
    for name, labels in [*((n, "0") for n in range(5)), *((name, "1") for name in HOSTILE)]:
        paint(f"set/{name}.png", "r...").with_suffix(".txt").write_text(f"{labels} .25 .25 .25 .25")
    shutil.copy(work / "net.names", work / "set/classes.txt")
    figures = json.loads(run("map net.cfg net.weights set -json -html report.html").stdout)
    seen = browse(
        "report.html",
        """const seen = { verdict: texts(".verdict h2"), tip: hover(all(".dot.chosen")[0]) };
        seen.matrix = all(".matrix tbody tr").map((row) => [...row.cells].map((cell) => cell.textContent));
        seen.worst = texts(".gallery:not(.crops) small");
        seen.doubts = all(".crops figcaption").map((caption) => caption.firstChild.textContent);
        seen.drawn = ["image", ".missed rect", ".false rect"].map((part) => all(`figure ${part}`).length);
        all("select")[0].selectedIndex = 1;
        all("select")[0].dispatchEvent(new Event("change"));
        return { ...seen, chosen: texts(".pair .choices > span")[0] };""",
    )
    best = figures["curves"]["best_threshold"]
    assert seen["verdict"] == [f"Use the threshold {best:.2f}"]
    assert seen["tip"][:2] == [f"threshold {best:.2f}", f"{max(figures['curves']['f1']):.3f}"]
    assert seen["matrix"] == [[names[0], "5", "", ""], [names[1], "4", "", ""], ["(nothing)", "", "", ""]]
    assert set(seen["worst"]) == {as_shown(f"set/{name}.png") for name in HOSTILE}
    assert seen["doubts"] == [f"{names[0]}, and not {names[1]}?"] * 4
    assert seen["drawn"] == [8, 8, 8]
    assert seen["chosen"] == names[0]


def test_a_report_replaces_no_input(refused):
    assert "net.cfg" in refused("profile net.cfg -html net.cfg")
