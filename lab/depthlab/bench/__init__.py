"""Timing the engines beside their peers: the same work, warmed up, interleaved, medians."""
