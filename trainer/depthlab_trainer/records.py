"""The record of a run that has taken no step yet."""

from datetime import UTC, datetime

from depthlab.data.manifest import Manifest, fit_spec
from depthlab.executor import Job
from depthlab.record import RECORD_FORMAT, DataShape, Environment, Hashes, Record, Seconds


def blank_record(job: Job, manifest: Manifest, backend: str, environment: Environment) -> Record:
    return Record(
        format=RECORD_FORMAT,
        status="stopped",
        arm=job.arm,
        spec=fit_spec(job.spec, manifest),
        backend=backend,
        started=datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        data=DataShape(shape=manifest.shape, classes=manifest.classes),
        steps=0,
        skips=[0] * job.spec.branches,
        history=[],
        selected_epoch=None,
        test=None,
        seconds=Seconds(train=0.0, evaluate=0.0, total=0.0, setup=0.0, prepare=0.0),
        hashes=Hashes(init="", order="", gates="", data="", split=""),
        environment=environment,
    )
