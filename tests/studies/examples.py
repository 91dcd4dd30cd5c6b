"""The examples of docs/python-api.md, each with the lines that it is said to print."""

import re

from depthlab.paths import CHECKOUT

_MANUAL = (CHECKOUT / "docs" / "python-api.md").read_text("utf-8")
_FOUND = re.findall(r"^### (.+)\s+```python\n([^`]+)```\s+```text\n([^`]+)```", _MANUAL, re.M)
EXAMPLES = {name: code for name, code, _ in _FOUND}
_PRINTED = {name: printed for name, _, printed in _FOUND}


def missing_lines(name, output):
    """In the manual, three dots stand for a number."""
    return [
        line
        for line in _PRINTED[name].splitlines()
        if not re.search(re.escape(line).replace(r"\.\.\.", r"[-+]?[\d.]+"), output)
    ]
