"""Where the tools find the project, and keep what they can make again."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def cache_folder(name: str) -> Path:
    """A folder in the user's cache, which all checkouts share."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dusknet" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
