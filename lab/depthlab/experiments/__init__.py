"""The two experiments that are not network runs. See docs/scaling.md.

Each returns an `Analysis` with its numbers added, so that it is shown like any study.
"""
