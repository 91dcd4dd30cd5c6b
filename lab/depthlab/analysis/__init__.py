"""From run records to findings. See docs/analysis.md.

All but `report` and `terminal` need only msgspec and the standard library, and run in the
page. `model.Analysis` is the result; `study` and `loose` make one.
"""
