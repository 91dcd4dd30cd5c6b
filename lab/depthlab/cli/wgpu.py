from collections.abc import Mapping
from typing import Annotated, Any

import typer

from depthlab.errors import LabError
from depthlab.parity.cases import OracleOption, read_cases
from depthlab.spec import parse_spec

DEFAULT_PRESETS = ["tiny", "small", "wide", "full"]


def command(
    preset: Annotated[
        list[str] | None, typer.Option(help="Repeat it for several. Default: tiny to full.")
    ] = None,
    batch_size: int = 64,
    adapter: Annotated[
        str | None, typer.Option(help="Part of its name or API. Default: the fastest kind.")
    ] = None,
    tiling: Annotated[
        str | None, typer.Option(help="gpu or software. Default: as the page would choose.")
    ] = None,
    oracle: OracleOption = None,
    seconds: Annotated[float, typer.Option(min=0, help="How long to time each preset.")] = 2,
) -> None:
    """Check and time the page's WGSL kernels through wgpu, with no browser."""
    specs = [parse_spec(preset=name, batch_size=batch_size) for name in preset or DEFAULT_PRESETS]
    cases = read_cases(oracle)
    chosen = _find_adapter(adapter)

    from depthlab.kernels.wgsl import check, host, tiles

    software = _is_software(chosen.info)
    tiling = tiling or ("software" if software else "gpu")
    if tiling not in tiles.TILINGS:
        raise LabError(f"--tiling: choose one of {', '.join(tiles.TILINGS)}")
    print(f"Adapter: {chosen.summary}, with the {tiling} tiling")
    if software:
        print("This is a software adapter: its timings say nothing about a real GPU.")
    gpu = host.Gpu(chosen, tiling)
    if failures := [failure for case in cases for failure in check.failures(gpu, case)]:
        raise LabError(f"{len(failures)} tensors disagree with PyTorch, first {failures[0]}")
    print(f"Parity: all {len(cases)} cases match PyTorch.")

    copy_speed = check.copy_bytes_per_second(gpu)
    print(f"Memory: {copy_speed / 1e9:.1f} GB/s in a plain copy, reads and writes together.")
    print(
        f"The floor is {check.FLOOR_BYTES_PER_PARAMETER} bytes per parameter and step at that "
        f"speed. Batch {batch_size}, no dropping.\n"
    )
    print("preset  parameters  dispatches  ms/step  floor ms  achieved GB/s  of floor")
    for spec in specs:
        timing = check.time_steps(gpu, spec, seconds)
        share, step_ms = timing.bytes_per_second / copy_speed, 1000 * timing.step_seconds
        print(
            f"{spec.preset:6}  {timing.parameters:10,}  {timing.dispatches:10}  {step_ms:7.3f}  "
            f"{share * step_ms:8.3f}  {timing.bytes_per_second / 1e9:13.2f}  {share:8.1%}"
        )


def _is_software(info: Mapping[str, Any]) -> bool:
    return bool(info["adapter_type"] == "CPU")


def _find_adapter(wanted: str | None) -> Any:
    try:
        import wgpu
    except ImportError:
        raise LabError("this command needs the wgpu package: `pip install wgpu`") from None
    kinds = {"DiscreteGPU": 0, "IntegratedGPU": 1, "CPU": 3}
    adapters = sorted(
        wgpu.gpu.enumerate_adapters_sync(),
        key=lambda a: (kinds.get(a.info["adapter_type"], 2), a.info["backend_type"] == "OpenGL"),
    )
    if not adapters:
        raise LabError("wgpu finds no adapter: install your GPU's Vulkan, Metal or D3D12 driver")
    for adapter in adapters:
        if (wanted or "").lower() in adapter.summary.lower():
            return adapter
    names = "; ".join(adapter.summary for adapter in adapters)
    raise LabError(f"--adapter: none is named {wanted!r}. There are: {names}")
