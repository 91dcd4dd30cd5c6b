"""Generators of the engines' kernels."""
