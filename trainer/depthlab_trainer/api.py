"""The trainer from Python."""

import threading
from collections.abc import Mapping
from contextlib import nullcontext
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch

from depthlab.errors import LabError, field_first
from depthlab.executor import Job
from depthlab.record import Record
from depthlab.spec import Spec, merge_fields, parse_spec
from depthlab.studies.command import make_progress
from depthlab.studies.results import record_path
from depthlab.weights import decode_model
from depthlab_trainer.executor import run_job
from depthlab_trainer.model import Network
from depthlab_trainer.options import Options
from depthlab_trainer.storage import RunFiles, write


def train(
    spec: Spec | Mapping[str, Any] | None = None,
    /,
    *,
    out: str | PathLike[str] | None = None,
    arm: str = "run",
    **fields: Any,
) -> Record:
    """Train one network. A keyword is a spec field, or one of `Options`, such as `device`.

    With `out`, the record and weights are saved there, and an interrupted call resumes.
    """
    fields = msgspec.to_builtins(fields, enc_hook=_plain)
    settings = {name: fields.pop(name) for name in Options.__struct_fields__ if name in fields}
    try:
        options = msgspec.convert({"weights": "all"} | settings, Options)
    except msgspec.ValidationError as error:
        raise LabError(field_first(error)) from None
    base = msgspec.structs.asdict(spec) if isinstance(spec, Spec) else spec or {}
    job = Job("run", arm, parse_spec(merge_fields(base, fields)))
    files = None if out is None else RunFiles(Path(out), job)
    if files is None:
        options = msgspec.structs.replace(options, weights="none", save_seconds=None)
    bars = make_progress()
    with bars if bars.console.is_terminal or bars.console.is_jupyter else nullcontext():
        record = run_job(job, options, files, bars, stop=threading.Event())
    if out is not None and files:
        write(Path(out) / record_path(files.key), msgspec.json.encode(record))
        files.record.unlink(missing_ok=True)
    return record


def _plain(value: object) -> object:
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise LabError(f"a spec cannot hold a {type(value).__name__}")


def load(path: str | PathLike[str]) -> Network:
    """A checkpoint from the trainer or the page, as a `torch.nn.Module` on the CPU."""
    model = decode_model(Path(path).read_bytes())
    return Network(model.spec, model.data, torch.from_numpy(model.weights)).eval()
