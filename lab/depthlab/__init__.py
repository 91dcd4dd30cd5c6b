"""Depth Lab: train networks, pair them by seed, and say whether a change helped."""

from depthlab.errors import LabError
from depthlab.record import Record
from depthlab.spec import Spec, parse_spec
from depthlab.version import __version__

__all__ = ["LabError", "Record", "Spec", "__version__", "parse_spec"]
