"""Fixtures for every Python test."""

import os
import signal
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# ONNX Runtime reports to its makers unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Tests run side by side, and none may depend on whether that disturbs a timing. At 0, every timing counts as busy.
os.environ["DUSKNET_BUSY_PERCENT"] = "100"

# Under nohup, programs would inherit the ignoring of a hang-up, which some tests send. A handler is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(scope="session")
def root():
    """The project's top folder."""
    return ROOT


@pytest.fixture(scope="session")
def detector():
    """The program under test: DUSKNET_DETECTOR, which CTest sets, or else the one in build/."""
    return Path(os.environ.get("DUSKNET_DETECTOR", ROOT / "build/detector")).resolve(strict=True)


@pytest.fixture(scope="session")
def shared():
    """The ../shared folder. Without it a test is skipped, or fails if DUSKNET_REQUIRE_SHARED is set."""
    folder = ROOT.parent / "shared"
    if not (folder / "conformance").is_dir():
        assert "DUSKNET_REQUIRE_SHARED" not in os.environ, "../shared is missing"
        pytest.skip("needs ../shared")
    return folder
