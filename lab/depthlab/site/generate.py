"""What the TypeScript takes from Python: types, limits, presets, datasets and kernels."""

import hashlib
from collections.abc import Iterator

import msgspec

from depthlab import network, oracle, spec, streams
from depthlab.data.dataset import builtin_datasets, open_dataset
from depthlab.data.manifest import Manifest
from depthlab.data.shards import HEADER
from depthlab.kernels import kernel_files
from depthlab.paths import FIXTURE, PACKAGE, WEB
from depthlab.record import RECORD_FORMAT, Record
from depthlab.site import typescript
from depthlab.site.own import own_module
from depthlab.version import __version__


def generated_files() -> Iterator[tuple[str, str | bytes]]:
    """The files of lab/web/generated, by name."""
    yield from kernel_files()
    yield "own.ts", own_module()
    yield "fixture.json", FIXTURE.read_bytes()
    constants = {
        "VERSION": __version__,
        "SOURCE_HASH": _source_hash(),
        "RECORD_FORMAT": RECORD_FORMAT,
        "DEFAULT_SPEC: Spec": spec.Spec(),
        "FIELD_SCHEMAS: Record<keyof Spec, object>": (
            msgspec.json.schema(spec.Spec)["$defs"]["Spec"]["properties"]
        ),
        "PRESETS": spec.PRESETS,
        "DEFAULT_PRESET: keyof typeof PRESETS": spec.DEFAULT_PRESET,
        "LIMITS": {
            "branches": spec.MAX_BRANCHES,
            "width": spec.MAX_WIDTH,
            "batch": spec.MAX_BATCH,
            "epochs": spec.MAX_EPOCHS,
        },
        "RICH": network.RICH,
        "STREAMS": {
            "increment": streams.INCREMENT,
            "order": streams.ORDER_OFFSET,
            "gates": streams.GATE_OFFSET,
            "dropout": streams.DROPOUT_OFFSET,
        },
        "TOLERANCE": {"value": oracle.VALUE_TOLERANCE, "norm": oracle.NORM_TOLERANCE},
        "SHARD_HEADER_BYTES": HEADER.size,
        "BUILTIN_DATASETS: Record<string, Manifest>": {
            name: open_dataset(name).manifest for name in builtin_datasets()
        },
    }
    yield "core.ts", typescript.module([Record, Manifest, oracle.Oracle], constants)


def _source_hash() -> str:
    """Of all code that can change a run's results or its timing."""
    digest = hashlib.sha256()
    for folder in (PACKAGE / "kernels", WEB / "engines", WEB / "run"):
        for path in sorted(folder.rglob("*.*")):
            if path.suffix != ".pyc":
                digest.update(path.read_bytes())
    return digest.hexdigest()
