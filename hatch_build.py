"""Builds the site into the wheel, so that installing needs no Node and no second step."""

import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SiteHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # a checkout builds its site with build.py
            return
        sys.path.insert(0, str(Path(self.root) / "lab"))
        from depthlab.site.builder import build_site

        build_site()
