"""Studies: from a TOML file to run records. See docs/studies.md.

All but `folder` and `command` need only msgspec and the standard library, and run in the page.
"""
