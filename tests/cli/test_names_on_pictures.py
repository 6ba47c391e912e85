"""A name that cannot be drawn becomes its class number, and the user is told."""

import pytest

NAMES = "停车标志\nرکنے کا نشان\n"


def picture(run, work, names):
    (work / "net.names").write_text(names, encoding="utf-8")
    done = run("test net.cfg net.weights two.png")
    return (work / "predictions.jpg").read_bytes(), [
        line for line in done.stderr.splitlines() if "class number" in line
    ]


def hide_fonts(work, monkeypatch):
    (work / "fonts.conf").write_text(f"<fontconfig><cachedir>{work}/cache</cachedir></fontconfig>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(work / "fonts.conf"))


def test_names_are_drawn_where_there_are_fonts(run, work):
    drawn, notes = picture(run, work, NAMES)
    assert drawn != picture(run, work, "0\n1\n")[0]
    assert notes == []


@pytest.mark.parametrize("lacking", ["font", "Pango"])
def test_numbers_are_drawn_otherwise(run, work, monkeypatch, lacking):
    if lacking == "font":
        hide_fonts(work, monkeypatch)
    else:
        (work / "libpangocairo-1.0.so.0").touch()
        monkeypatch.setenv("LD_LIBRARY_PATH", str(work))
    drawn, (note,) = picture(run, work, NAMES)
    assert drawn == picture(run, work, "0\n1\n")[0]
    assert "停车标志" in note
    assert lacking in note


def test_fonts_are_mentioned_only_if_something_is_drawn(run, work, monkeypatch):
    hide_fonts(work, monkeypatch)
    (work / "net.names").write_text(NAMES, encoding="utf-8")

    def notes(command, rest):
        return run(command, "net.cfg net.weights two.png", rest).stderr.count("class number")

    assert (notes("test", "two.png"), notes("test", "two.png -draw drawn")) == (0, 1)
    assert (notes("demo", "-out r.json"), notes("demo", "-prefix a -dontdraw_bbox")) == (0, 0)
    assert notes("demo", "-prefix b") == 1


def test_a_contact_sheet_mentions_a_missing_font(run, labelled, monkeypatch):
    hide_fonts(labelled, monkeypatch)
    (labelled / "net.names").write_text(NAMES, encoding="utf-8")
    assert "class number" in run("check set.data net.cfg -draw sheet.jpg").stderr
