"""The CPU engine's WebAssembly kernels."""
