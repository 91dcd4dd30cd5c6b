import asyncio
import hashlib
import json

import pytest
from msgspec.structs import replace

from depthlab import LabError
from depthlab.studies.budget import Budget, Entry, Ledger, attempts
from depthlab.studies.driver import drive
from depthlab.studies.selection import select_rates
from depthlab.studies.store import MemoryStore
from studies.fakes import STUDY, TUNED, FakeExecutor, fake_record, plan_of, run_plan


def test_stages_run_in_order_and_confirmation_uses_the_frozen_rates(tmp_path):
    executor = FakeExecutor(slots=3)
    results = run_plan(TUNED, tmp_path, executor)
    stages = [job.name.split("--")[0] for job in executor.jobs]
    assert stages == ["pilot"] * 2 + ["tuning"] * 6 + ["main"] * 6
    assert [job.spec.test_size for job in executor.jobs] == [0] * 8 + [200] * 6
    assert (executor.most_running, results.unfinished) == (3, "")
    for choice in json.loads((tmp_path / "selection.json").read_text())["arms"].values():
        assert choice["lr"] == 0.03
        for candidate in choice["candidates"]:
            saved = (tmp_path / "runs" / f"{candidate['run']}.json").read_bytes()
            assert candidate["sha256"] == hashlib.sha256(saved).hexdigest()


def test_a_diverged_candidate_cannot_win_however_good_its_checkpoints():
    executor = FakeExecutor(status=lambda job: "diverged" if job.spec.lr == 0.03 else "completed")
    run_plan(TUNED, executor=executor)
    assert {job.spec.lr for job in executor.jobs if job.name.startswith("main")} == {0.01}


def test_a_rate_at_which_one_tuning_seed_diverges_cannot_win():
    def status(job):
        return "diverged" if (job.spec.lr, job.spec.seed) == (0.03, 8) else "completed"

    results = run_plan(TUNED.replace("[9]", "[8, 9]"), executor=FakeExecutor(status=status))
    assert results.selection.arms["dense"].lr == 0.01


def test_a_tie_goes_to_the_lower_rate():
    plan = plan_of(STUDY + "tuning.lr = [0.1, 0.01, 0.03]")
    names = [run.name for run in plan.stage("tuning")]
    selection = select_rates(plan, dict.fromkeys(names, fake_record()), dict.fromkeys(names, ""))
    assert selection.arms["dense"].lr == 0.01


def test_an_arm_whose_candidates_all_diverge_is_not_confirmed():
    executor = FakeExecutor(status=lambda job: "diverged" if job.arm == "dropped" else "completed")
    results = run_plan(TUNED, executor=executor)
    assert {job.arm for job in executor.jobs if job.name.startswith("main")} == {"dense"}
    assert "dropped diverged at every rate" in results.unfinished


def test_a_failed_candidate_holds_back_the_selection_and_is_tried_again(tmp_path):
    def status(job):
        return {0.01: "diverged", 0.1: "failed"}.get(job.spec.lr, "completed")

    results = run_plan(TUNED, tmp_path, FakeExecutor(status=status))
    assert results.selection is None
    assert "failed: made up" in results.unfinished
    again = FakeExecutor()
    assert run_plan(TUNED, tmp_path, again).unfinished == ""
    assert [job.spec.lr for job in again.jobs if job.name.startswith("tuning")] == [0.1, 0.1]
    assert len(list(tmp_path.glob("set-aside/*"))) == 2


def test_records_handed_in_are_not_trained_again():
    first = run_plan(TUNED)
    *kept, last = first.records.values()
    executor, updates = FakeExecutor(), []
    store = MemoryStore([*kept, replace(last, status="stopped")])
    second = run_plan(TUNED, executor=executor, store=store, on_update=updates.append)
    assert [job.spec for job in executor.jobs] == [last.spec]
    assert (second.records, second.selection) == (first.records, first.selection)
    assert [update.event for update in updates] == ["reused"] * 13 + ["started", "finished"]
    assert updates[-1].done == updates[-1].total == 14


@pytest.mark.parametrize("budget", [None, Budget(hours=1)])
def test_cancelling_stops_every_running_job(budget):
    executor = FakeExecutor(slots=2, seconds=60)

    async def start_and_cancel():
        task = asyncio.create_task(drive(plan_of(STUDY), executor, budget=budget))
        while executor.running < 2:
            await asyncio.sleep(0)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (executor.running, len(executor.jobs)) == (0, 2)

    asyncio.run(start_and_cancel())


def test_the_record_of_another_run_is_refused():
    class Confused(FakeExecutor):
        async def run(self, job):
            return fake_record(job.arm, replace(job.spec, seed=77))

    with pytest.raises(LabError, match="another run"):
        run_plan(STUDY, executor=Confused())


def test_a_run_that_does_not_fit_the_budget_is_not_started(tmp_path):
    executor = FakeExecutor(estimate=3600)
    results = run_plan(STUDY, tmp_path, executor, budget=Budget(money=2, hourly_price=2))
    assert not executor.jobs
    assert "the budget is spent" in results.unfinished


def test_reservations_limit_what_runs_at_once_and_are_settled(tmp_path):
    executor = FakeExecutor(slots=6, estimate=3600, seconds=0.01)
    run_plan(STUDY, tmp_path, executor, budget=Budget(hours=2.6))
    assert (executor.most_running, len(executor.jobs)) == (2, 6)
    uses = attempts(run_plan(STUDY, tmp_path).ledger)
    assert [use.reserved for use in uses] == [4500] * 6
    assert all(0.005 < use.measured < 100 for use in uses)


def test_a_run_is_stopped_at_the_cap_and_a_resume_remembers_the_spending(tmp_path):
    budget = Budget(hours=0.1 / 3600)
    slow = FakeExecutor(estimate=0.01, seconds=60)
    results = run_plan(STUDY, tmp_path, slow, budget=budget)
    assert (len(slow.jobs), slow.running, results.records) == (1, 0, {})
    assert "budget is spent" in results.unfinished
    quick = FakeExecutor(estimate=0.01)
    run_plan(STUDY, tmp_path, quick, budget=budget)
    assert not quick.jobs
    assert run_plan(STUDY, tmp_path, quick, budget=Budget(hours=1)).unfinished == ""


def test_a_killed_run_is_charged_its_reservation_at_its_own_price():
    killed = Entry(format=1, time="", event="reserved", run="a", seconds=3600, hourly_price=4)
    assert Ledger(Budget(money=10, hourly_price=2), [killed], print).left == 3 * 3600


@pytest.mark.parametrize(
    "fields",
    [
        {"hours": 0},
        {"hours": float("nan")},
        {"money": 1},
        {"hours": 1, "money": 1, "hourly_price": 1},
    ],
)
def test_a_bad_budget_is_refused(fields):
    with pytest.raises(LabError, match="budget"):
        Budget(**fields)
