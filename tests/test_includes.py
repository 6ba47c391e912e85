"""Includes point one way."""

import re

import pytest

# What each folder builds on. It may also include whatever those may.
BUILDS_ON = {
    "public": [],  # the installed headers, whose types are used inside too
    "core": ["public"],
    "formats": ["core"],
    "image": ["core"],
    "graph": ["core"],
    "pages": ["core"],
    "layers": ["formats", "graph"],
    "backends": ["detect", "image"],
    "backends/blas": ["backends"],
    "backends/cpu": ["backends", "int8"],
    "heads": ["layers"],
    "detect": ["heads"],
    "int8": ["heads"],
    "backends/cuda": ["backends"],
    "dataset": ["formats", "image"],
    "import": ["int8"],
    "runtime": ["backends/blas", "backends/cpu", "backends/cuda", "dataset", "import"],
    "export": ["runtime"],
    "evaluate": ["runtime", "pages"],
    "train": ["results"],
    "lab": ["train"],
    "int8/calibration": ["evaluate"],
    "api": ["runtime"],
    "results": ["api", "evaluate"],
    "darknet": ["results"],
    "video": ["results"],
    "python": ["api", "train"],
    "cli": ["darknet", "video", "lab", "export", "int8/calibration", "train"],
}


def part_of(path):
    if path.startswith(("api/dusknet.h", "api/dusknet/")):
        return "public"
    parts = [part for part in BUILDS_ON if path.startswith(part + "/")]
    assert parts, f"{path} is in no folder of BUILDS_ON"
    return max(parts, key=len)


def reach(part):
    return {part}.union(*(reach(below) for below in BUILDS_ON[part]))


def wrong_includes(path, text):
    includes = re.findall(r'^#include "(.+)"', text, re.MULTILINE)
    if part_of(path) == "public":  # they name each other from where they lie
        includes = [f"{path.rpartition('/')[0]}/{name}" for name in includes]
    return [f"{path} includes {name}" for name in includes if part_of(name) not in reach(part_of(path))]


def test_sources_include_only_what_is_below_them(root):
    sources = [file for file in (root / "src").rglob("*") if file.suffix in (".h", ".cpp", ".cu")]
    assert sources
    texts = {str(file.relative_to(root / "src")): file.read_text(encoding="utf-8") for file in sources}
    assert [path for path, text in texts.items() if re.search(r'^#include ".+\.cpp"', text, re.MULTILINE)] == []
    assert [fault for path, text in texts.items() for fault in wrong_includes(path, text)] == []


def test_few_sources_see_the_kinds_of_head(root):
    """A new head recompiles these, and nothing else may depend on a particular kind."""
    open_to_all = re.compile(r'#include "heads/(branches|extras|heads|kind)\.h"')  # these name no kind
    sources = [file for file in (root / "src").rglob("*") if file.suffix in (".h", ".cpp", ".cu")]
    outside = {str(file.relative_to(root / "src")): file for file in sources if file.parent != root / "src/heads"}
    seeing = {path for path, file in outside.items() if '"heads/' in open_to_all.sub("", file.read_text("utf-8"))}
    assert seeing == {"detect/boxes.cpp", "export/heads.cpp", "backends/cuda/kernels/decoding.h"}


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("core/shape.h", "graph/ops.h"),
        ("formats/cfg/cfg.h", "image/image.h"),
        ("backends/cpu/compile.cpp", "backends/blas/blas.h"),
        ("backends/backend.h", "backends/cpu/cpu.h"),
    ],
)
def test_an_include_upwards_or_sideways_is_found(path, header):
    assert wrong_includes(path, f'#include "{header}"\n') == [f"{path} includes {header}"]
