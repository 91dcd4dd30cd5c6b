"""Study files in the page: outlining one, and driving it on the page's engines."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from depthlab.data.manifest import Manifest
from depthlab.errors import LabError
from depthlab.executor import Job
from depthlab.record import Record
from depthlab.spec import Spec
from depthlab.studies.datasets import fit_plan
from depthlab.studies.driver import drive
from depthlab.studies.plan import MAIN, MAX_RUNS, Plan, plan_study
from depthlab.studies.results import Results
from depthlab.studies.store import MemoryStore
from depthlab.studies.study import Study, builtin_studies, parse_study

# The methods of a `Session` in lab/web/ui/state/session.ts.
Session = dict[str, Callable[..., Awaitable[Any]]]


class Work(Struct):
    spec: Spec
    runs: int  # that differ from it only in seed and rate


class StudyOutline(Struct, kw_only=True):
    title: str
    description: str
    seeds: int
    arms: list[str]
    stages: dict[str, int]  # runs in each
    work: list[Work]
    text: str
    reseeded: dict[str, Any] | None  # the study's fields, if the page changed its seeds


class PageExecutor:
    def __init__(self, session: Session, slots: int) -> None:
        self.session, self.slots = session, slots

    async def run(self, job: Job) -> Record:
        return msgspec.convert(await self.session["run"](job), Record)

    async def estimate_seconds(self, spec: Spec) -> float:
        return float(await self.session["estimate"](spec))


def outline(builtin: str, text: str, seeds: int) -> StudyOutline:
    """Of a built-in study, or else of `text`. `seeds`, unless 0, replaces its number of seeds."""
    text = builtin_studies()[builtin] if builtin else text
    study = parse_study(text)
    if seeds:
        study = _reseeded(study, seeds)
    plan = plan_study(study)
    main = [run for run in plan.runs if run.cohort == MAIN and run.stage == "confirmation"]
    like: dict[Spec, Work] = {}
    for run in plan.runs:
        like.setdefault(replace(run.spec, seed=0, lr=1.0), Work(run.spec, 0)).runs += 1
    return StudyOutline(
        title=plan.title,
        description=study.description,
        seeds=len({run.spec.seed for run in main}),
        arms=list(dict.fromkeys(run.family for run in main)),
        stages=Counter(run.stage for run in plan.runs),
        work=list(like.values()),
        text=text,
        reseeded=msgspec.to_builtins(study) if seeds else None,
    )


async def run_text(text: str, session: Session, finished: bytes) -> str:
    """Train what the JSON object of `finished` records lacks. Returns why it ended early."""
    records = msgspec.json.decode(finished, type=dict[str, Record])
    return (await run_plan(plan_study(parse_study(text)), session, records.values())).unfinished


async def run_plan(plan: Plan, session: Session, finished: Iterable[Record] = ()) -> Results:
    names = {run.spec.dataset for run in plan.runs}
    manifests = {name: msgspec.convert(await session["manifest"](name), Manifest) for name in names}
    plan = fit_plan(plan, manifests.__getitem__)
    executor = PageExecutor(session, await session["openStudy"](plan))
    return await drive(plan, executor, MemoryStore(finished))


def _reseeded(study: Study, count: int) -> Study:
    """Each cohort keeps its first seeds, and counts on from its highest."""
    if not 0 < count <= MAX_RUNS:
        raise LabError(f"seeds: choose 1 to {MAX_RUNS:,}")

    def resized(seeds: list[int]) -> list[int]:
        return [*seeds, *range(max(seeds) + 1, max(seeds) + 1 + count)][:count]

    planned = plan_study(study).stage("confirmation")
    seeds = list(dict.fromkeys(run.spec.seed for run in planned if run.cohort == MAIN))
    return replace(
        study,
        seeds=resized(seeds),
        base={field: value for field, value in study.base.items() if field != "seed"},
        cohorts={
            name: replace(cohort, seeds=cohort.seeds and resized(cohort.seeds))
            for name, cohort in study.cohorts.items()
        },
    )
