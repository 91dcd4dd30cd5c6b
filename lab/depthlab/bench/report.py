"""Running suites, and saying how each row stands against its targets."""

import os
import platform
from collections.abc import Sequence

from depthlab.bench.peak import peak_gflops
from depthlab.bench.race import Lane, race
from depthlab.bench.stage import open_stage
from depthlab.bench.suites import Row


async def run_rows(rows: Sequence[Row], rounds: int) -> None:
    async with open_stage() as stage:
        print(f"Chromium {stage.browser.version}, {platform.machine()}, {os.cpu_count()} cores.")
        print(f"Medians of {rounds} interleaved rounds, each label at its best thread count.")
        peak = await peak_gflops(stage.browser)
        print(f"One core's peak in 128-bit fused multiply-adds: {peak:.1f} GFLOP/s.")
        print("GFLOP/s below count the dense network's work, skipped zeros included.")
        named = set()
        for row in rows:
            lanes = await race(stage, row, rounds)
            if (device := lanes[0].contender.device) not in named:
                named.add(device)
                print(f"\nDevice: {device}")
            print("\n".join(_lines(row, lanes)), flush=True)


def _lines(row: Row, lanes: list[Lane]) -> list[str]:
    best: dict[str, Lane] = {}
    for lane in lanes:
        label = lane.entrant.label
        best[label] = min(lane, best.get(label, lane), key=lambda each: each.ms)
    ours = best[lanes[0].entrant.label]
    lines = [f"\n{row.name}: ms per {'evaluation' if row.evaluate else 'step'}"]
    for label, lane in best.items():
        line = f"  {label:16} {lane.ms:9.3f} {lane.flops / lane.ms / 1e6:7.1f} GFLOP/s"
        if lane is not ours:
            line += f"  {lane.ms / ours.ms:6.2f}x ours"
        elif lane.contender.bytes:
            line += f"  {lane.contender.bytes / 1e6:6.1f} MB of engine memory"
        if target := row.targets.get(label):
            line += f"  target {target:g}x: {'met' if lane.ms / ours.ms >= target else 'MISSED'}"
        lines.append(line)
    absent = {entrant.label for entrant in row.entrants} - set(best)
    return lines + [f"  {label:16} not installed" for label in sorted(absent)]
