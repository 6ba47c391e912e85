"""An installation works from outside the checkout, wherever it is moved."""

import os
import platform
import re
import shlex
import shutil
import subprocess

import pytest

PROJECT = """cmake_minimum_required(VERSION 3.22)
project(example LANGUAGES CXX)
find_package(dusknet 0.1 REQUIRED)
add_executable(example example.cpp)
target_link_libraries(example PRIVATE dusknet::dusknet)
"""


def output_of(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", detector.parent, "--prefix", folder / "first")
    moved = (folder / "first").rename(folder / "moved")
    # A name that the checkout does not have shows whose model was loaded.
    names = moved / "share/dusknet/cfg/cpuNet.names"
    names.write_text(names.read_text().replace("stopsign", "installed stopsign"))
    return moved


@pytest.fixture
def work(root, tmp_path):
    """Holds the manual's examples."""
    page = (root / "docs/library.md").read_text(encoding="utf-8")
    for language in ("cpp", "c"):
        (tmp_path / f"example.{language}").write_text(re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1])
    shutil.copy(root / "data/stop.jpg", tmp_path)
    return tmp_path


def test_the_program_finds_a_shipped_model_by_name(prefix, work):
    (work / "link").symlink_to(prefix / "bin/detector")
    assert "\ninstalled stopsign: " in output_of("./link", "test", "cpuNet", "stop.jpg", cwd=work)


def test_the_checkout_is_named_in_nothing_that_is_installed(prefix, root):
    files = [file for folder in ("bin", "lib") for file in (prefix / folder).rglob("*") if file.is_file()]
    assert [file for file in files if bytes(root) in file.read_bytes()] == []


def test_a_cmake_project_finds_the_stop_sign(prefix, work):
    (work / "CMakeLists.txt").write_text(PROJECT)
    output_of("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=work)
    output_of("cmake", "--build", "build", cwd=work)
    assert output_of("build/example", cwd=work).startswith("installed stopsign ")


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_the_library_runs_on_an_old_processor(prefix, work):
    """Its link order differs from the program's, and must not let newer instructions into shared code."""
    paths = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    output_of("c++", "example.cpp", *paths, "-ldusknet", cwd=work)
    assert output_of("qemu-x86_64", "-cpu", "Nehalem", "./a.out", cwd=work).startswith("installed stopsign ")


def test_pkg_config_gives_the_flags(prefix, work):
    environment = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", "dusknet", env=environment))
    output_of("c++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "example.cpp", *flags, cwd=work)
    assert output_of("./a.out", cwd=work, env=environment).startswith("installed stopsign ")


def test_a_c_program_finds_the_stop_sign(prefix, work):
    paths = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    output_of("cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "example.c", *paths, "-ldarknet", cwd=work)
    model = [prefix / "share/dusknet" / name for name in ("cfg/cpuNet.cfg", "weights/cpuNet.weights")]
    assert re.fullmatch(r"class 0 at \d+, \d+\n", output_of("./a.out", *model, "stop.jpg", cwd=work))


@pytest.mark.parametrize(
    ("library", "pattern"),
    [("libdusknet.so", r"([a-z ]+ for )?dusknet::api::.*"), ("libdarknet.so", "[a-z_]+")],
)
def test_a_library_exports_only_its_interface(prefix, library, pattern):
    listing = output_of("nm", "--dynamic", "--defined-only", "--demangle", prefix / "lib" / library)
    symbols = [line.split(maxsplit=2)[2] for line in listing.splitlines()]
    assert symbols
    assert [symbol for symbol in symbols if not re.fullmatch(pattern, symbol)] == []
