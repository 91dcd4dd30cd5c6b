"""Datasets: the shard format, its readers and its builders."""
