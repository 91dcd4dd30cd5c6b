"""The WebGPU engine's kernels, their dispatch plan, and a host for them outside the browser."""
