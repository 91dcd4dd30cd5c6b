"""Running a user's script, in the page and with `depthlab script`. See docs/python-api.md."""
