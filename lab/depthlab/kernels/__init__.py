"""Generators of the engines' kernels."""

from collections.abc import Iterator


def kernel_files() -> Iterator[tuple[str, str | bytes]]:
    """What the engines import from lab/web/generated."""
    # Only a build has the assembler, and the WGSL is also used without one.
    from depthlab.kernels.wasm.module import wasm_files
    from depthlab.kernels.wgsl.plan import wgsl_files

    yield from wasm_files()
    yield from wgsl_files()
