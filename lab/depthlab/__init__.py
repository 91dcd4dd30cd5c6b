"""Depth Lab: train networks, pair them by seed, and say whether a change helped."""

from depthlab.api import analyze, run, run_study, set_executor
from depthlab.errors import LabError
from depthlab.record import Record
from depthlab.spec import Spec, parse_spec
from depthlab.studies.study import Study
from depthlab.version import __version__

__all__ = [
    "LabError",
    "Record",
    "Spec",
    "Study",
    "__version__",
    "analyze",
    "parse_spec",
    "run",
    "run_study",
    "set_executor",
]
