"""Find or install what the tests run on: Chromium, and on Linux a Vulkan driver for `wgpu`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from depthlab.chromium import system_chromium


def apt_install(package: str) -> bool:
    """Only as root, as on a fresh CI machine: `make test` never asks for a password."""
    if not shutil.which("apt-get") or os.geteuid() != 0:
        return False
    subprocess.call(["apt-get", "update", "-qq"])
    install = ["apt-get", "install", "-y", "-qq", "--no-install-recommends", package]
    return subprocess.call(install, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}) == 0


if not system_chromium() and not apt_install("chromium"):
    subprocess.check_call([sys.executable, "-m", "playwright", "install", "chromium"])

has_vulkan = any(Path("/usr/share/vulkan/icd.d").glob("*.json"))
if sys.platform == "linux" and not has_vulkan and not apt_install("mesa-vulkan-drivers"):
    sys.exit("The WGSL tests need a Vulkan driver: install mesa-vulkan-drivers.")
