"""Finding Chromium, and the options that every headless launch uses."""

import os
import shutil
import sys
from typing import Any

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
FLAGS = [
    "--enable-unsafe-webgpu",
    # Lets an explicit GPU backend run where there is no GPU. `auto` passes over such adapters.
    "--enable-unsafe-swiftshader",
    *(["--enable-features=Vulkan"] if sys.platform == "linux" else []),
]


def system_chromium() -> str | None:
    return os.environ.get("DEPTHLAB_CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)


def launch_options() -> dict[str, Any]:
    """For Playwright's `chromium.launch`. Without a system Chromium, its own download is used."""
    path = system_chromium()
    return {"args": FLAGS, **({"executable_path": path} if path else {"channel": "chromium"})}
