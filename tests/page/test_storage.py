"""Keeping runs: reloads, the weights' budget, full or blocked storage, and two tabs."""

import json

import pytest
from playwright.sync_api import expect

from core.hosts import host_that_prefixes, plain_http_site
from depthlab.site.server import built_site, serving
from page.steps import dismiss, records, start_and_hold

LEAVING_IS_QUESTIONED = "!dispatchEvent(new Event('beforeunload', { cancelable: true }))"
KEYS_OF_WEIGHTS = """() => new Promise((resolve) => {
  indexedDB.open("depthlab").onsuccess = ({ target }) => {
    const request = target.result.transaction("weights").objectStore("weights").getAllKeys();
    request.onsuccess = () => resolve(request.result);
  };
})"""


def test_an_interrupted_plan_goes_on_after_a_reload(visit):
    visitor = visit(python=False, seeds=4)
    start_and_hold(visitor, after=3)
    visitor.page.reload()
    expect(visitor.page.locator(".unfinished")).to_contain_text("interrupted after 3 of 8")
    before = records(visitor)
    visitor.field("Epochs").fill("1")  # the plan keeps its own set-up
    visitor.run("Go on")
    after = records(visitor)
    assert [(record["status"], record["spec"]["epochs"]) for record in after] == [
        ("completed", 2)
    ] * 8
    assert all(record in after for record in before)
    visitor.page.reload()
    expect(visitor.rows("completed")).to_have_count(8)
    expect(visitor.page.locator("[data-chart=live-loss] .series")).to_have_count(8)
    expect(visitor.page.locator(".unfinished")).to_have_count(0)


@pytest.mark.parametrize("secure", [True, False], ids=["with locks", "plain HTTP"])
def test_two_tabs_share_their_runs_and_leave_a_running_plan_alone(
    context, visit_with_service_worker, site_url, secure
):
    context.add_init_script("delete Navigator.prototype.serviceWorker")
    url = site_url if secure else plain_http_site(context)
    first, second = (visit_with_service_worker(url, python=False, lr=lr) for lr in (0.03, 0.01))
    first.start()
    second.run()
    first.wait_for_end()
    for visitor in (first, second):
        expect(visitor.rows("completed")).to_have_count(8)
    second.delete_all_runs()
    expect(first.rows()).to_have_count(0)

    start_and_hold(first, after=1)
    expect(second.rows("completed")).to_have_count(1)
    expect(second.page.locator(".unfinished")).to_have_count(0)
    second.rows().first.get_by_role("checkbox").check()
    second.button("Delete ticked…").click()
    second.button("Delete").click()
    assert "still running" in dismiss(second)
    first.page.close()
    if not secure:
        second.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(second.page.locator(".unfinished")).to_contain_text("interrupted after 1 of 4")


def test_past_the_budget_the_oldest_weights_go_and_no_result_does(visit):
    # 93 MB each, of 256 MB.
    sizes = {"train_size": 10, "validation_size": 10, "test_size": 10, "batch_size": 10}
    visitor = visit(python=False, plan="single", hidden=[8192, 2048], seeds=1, epochs=1, **sizes)
    visitor.page.get_by_text("More settings").click()
    for seed in "123":
        visitor.field("First seed").fill(seed)
        visitor.run()
    expect(visitor.rows("completed")).to_have_count(3)
    expect(visitor.page.locator("#storage")).to_contain_text("256 MB, of which 186 MB are used")
    assert sorted(key[-3] for key in visitor.page.evaluate(KEYS_OF_WEIGHTS)) == ["2", "3"]


def limit_storage(visitor, site_url, bytes):
    session = visitor.page.context.new_cdp_session(visitor.page)
    session.send("Storage.overrideQuotaForOrigin", {"origin": site_url[:-1], "quotaSize": bytes})


def test_nearly_full_storage_gives_up_weights_and_says_so(visit, site_url):
    visitor = visit(python=False, hidden=[256, 16])
    limit_storage(visitor, site_url, 500_000)
    visitor.run()
    assert "weights were not kept" in dismiss(visitor)
    visitor.page.reload()
    expect(visitor.rows("completed")).to_have_count(4)


@pytest.mark.parametrize("cause", ["it is full", "access is denied"])
def test_unusable_storage_is_announced_and_the_runs_can_be_exported(visit, cause):
    denial = f"indexedDB.open = () => {{ throw new DOMException('{cause}', 'SecurityError'); }};"
    host = host_that_prefixes("storage.worker.js", denial * (cause != "it is full"))
    with serving(built_site(), handler=host) as url:
        visitor = visit(url, python=False)
        limit_storage(visitor, url, 1)
        assert not visitor.page.evaluate(LEAVING_IS_QUESTIONED)
        visitor.run()
        expect(visitor.page.locator("#unsaved")).to_contain_text(cause)
        expect(visitor.rows("completed")).to_have_count(4)
        assert visitor.page.evaluate(LEAVING_IS_QUESTIONED)
        rescued = json.loads(visitor.download(visitor.button("Export all runs")).read_bytes())
        assert len(rescued["runs"]) == 4
        assert all(run["probabilities"] for run in rescued["runs"])
