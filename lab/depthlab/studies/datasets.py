"""Checking a plan against its datasets before anything trains."""

from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from depthlab.data.manifest import Manifest, fit_spec
from depthlab.errors import LabError
from depthlab.studies.plan import Plan
from depthlab.studies.results import sha256


def fit_plan(plan: Plan, manifest_of: Callable[[str], Manifest]) -> Plan:
    """The plan with every spec fitted to its dataset, whose manifest is given by name."""
    manifests = {name: manifest_of(name) for name in {run.spec.dataset for run in plan.runs}}
    runs = []
    for run in plan.runs:
        try:
            runs.append(replace(run, spec=fit_spec(run.spec, manifests[run.spec.dataset])))
        except LabError as error:
            raise LabError(f"arm {run.arm} ({run.cohort}): {error}") from None
    digests = {name: _digest(manifests[name]) for name in sorted(manifests)}
    return replace(plan, runs=runs, datasets=digests)


def fit_plan_to_files(plan: Plan, folder: Path) -> Plan:
    """As `fit_plan`, with built-in datasets and dataset files, whose paths start at `folder`."""
    from depthlab.data.dataset import builtin_datasets, open_dataset  # these need NumPy

    files = {run.spec.dataset for run in plan.runs} - set(builtin_datasets())
    paths = {name: str((folder / Path(name).expanduser()).resolve()) for name in files}
    runs = [
        replace(run, spec=replace(run.spec, dataset=paths.get(run.spec.dataset, run.spec.dataset)))
        for run in plan.runs
    ]
    return fit_plan(replace(plan, runs=runs), lambda name: open_dataset(name).manifest)


def _digest(manifest: Manifest) -> str:
    pools = msgspec.structs.astuple(manifest.pools)
    return sha256("".join(shard.sha256 for pool in pools for shard in pool.shards).encode())
