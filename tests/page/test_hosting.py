"""The built site on the hosts, and in the conditions, that it will meet."""

import gzip
import hashlib
import json
import re
import shutil

from playwright.sync_api import expect

from core.hosts import Host, host_that_prefixes, plain_http_site
from depthlab.paths import WEB
from depthlab.site.builder import ASSET_LIST, write_service_worker
from depthlab.site.server import built_site, serving
from page.steps import records

NO_TIMERS = (
    "globalThis.setTimeout = globalThis.setInterval = globalThis.requestAnimationFrame = () => 0;"
)


class SubPath(Host):
    def answer(self):
        if not self.path.startswith("/class/lab/"):
            return self.send(b"", 404)
        self.path = self.path.removeprefix("/class/lab")
        return False


def outcome(record):
    return record["hashes"], record["test"], [each["validation"] for each in record["history"]]


def test_little_is_fetched_before_run_and_no_test_image(visit):
    fetched = set()

    class Counting(Host):
        def answer(self):
            fetched.add(self.path)

    with serving(built_site(), handler=Counting) as url:
        visitor = visit(url + "#")
        expect(visitor.page.locator("#outlook")).to_contain_text("on this device")
        expect(visitor.page.locator(".preview canvas")).to_have_count(10)
    assert not [path for path in fetched if re.search("/test-|pyodide", path)]
    code = [path for path in {*fetched, "/service-worker.js"} if not re.search("/$|shard$", path)]
    sizes = [len(gzip.compress((built_site() / path[1:]).read_bytes())) for path in code]
    assert 30_000 < sum(sizes) <= 150_000


def test_the_site_lists_its_assets_and_their_licences():
    site = built_site()
    files = {path.relative_to(site).as_posix(): path for path in site.rglob("*") if path.is_file()}
    listed = json.loads(files.pop(ASSET_LIST).read_bytes())["sha256"]
    assert listed == {name: hashlib.sha256(p.read_bytes()).hexdigest() for name, p in files.items()}
    titles = re.findall(r"^(.+)\n=+$", (site / "licenses.txt").read_text("utf-8-sig"), re.M)
    code = "".join(
        path.read_text("utf-8") for path in WEB.rglob("*.ts*") if path.parent.name != "bench"
    )
    packages = re.findall(r'from "((?:@[\w-]+/)?\w[\w-]*)', code)
    assert "preact" in packages
    wheels = [path.name.split("-")[0] for path in site.rglob("*.whl")]
    assert {*packages, *wheels, "CPython", "Dataset"} <= {title.split()[0] for title in titles}
    assert not [title for title in titles if "jax" in title]


def test_the_policy_blocks_inline_code_and_other_origins(visit):
    asked = []

    class Other(Host):
        def answer(self):
            asked.append(self.path)

    script = """async (other) => {
      const blocked = [];
      const all = new Promise((resolve) => addEventListener("securitypolicyviolation", (event) => {
        if (blocked.push(event.effectiveDirective) === 4) resolve();
      }));
      const add = (tag, fields) =>
        document.body.append(Object.assign(document.createElement(tag), fields));
      add("script", { textContent: "globalThis.ran = true" });
      add("style", { textContent: "body { display: none }" });
      add("img", { src: other });
      await fetch(other).catch(() => {});
      await all;
      return [blocked.sort(), "ran" in globalThis];
    }"""
    with serving(built_site(), handler=Other) as other:
        directives = ["connect-src", "img-src", "script-src-elem", "style-src-elem"]
        assert visit().page.evaluate(script, other) == [directives, False]
    assert not asked


def test_a_sub_path_without_isolation_trains_and_stops(visit):
    with serving(built_site(), handler=SubPath) as url:
        visitor = visit(url + "class/lab/", python=False, epochs=10_000, train_size=4000)
        assert visitor.page.evaluate("typeof SharedArrayBuffer") == "undefined"
        visitor.start()
        expect(visitor.page.locator(".curves .series").first).to_be_attached()
        visitor.button("Stop").click()
        visitor.wait_for_end()
        assert {record["status"] for record in records(visitor)} == {"stopped"}
        visitor.field("Epochs").fill("1")
        visitor.run()
        expect(visitor.rows("completed")).to_have_count(4)


def test_plain_http_trains_analyses_and_takes_the_blame(context, visit_with_service_worker):
    visitor = visit_with_service_worker(plain_http_site(context), backend="auto")
    withheld = "[isSecureContext, crypto.subtle, navigator.gpu, navigator.serviceWorker]"
    assert visitor.page.evaluate(withheld) == [False, None, None, None]
    visitor.run()
    expect(visitor.findings().locator("[data-topic=final]")).to_contain_text("2 seeds")
    expect(visitor.page.locator("#plain-http")).to_be_visible()
    record = records(visitor)[0]
    assert re.fullmatch("[0-9a-f]{64}", record["hashes"]["data"])
    assert (
        "plain HTTP" in {each["backend"]: each["reason"] for each in record["attempts"]}["webgpu"]
    )


def test_a_hidden_tab_trains_to_the_same_result(visit):
    """Harsher than a hidden tab: no timer or frame fires at all, in the page or its workers."""
    visible = visit(python=False)
    visible.run()
    with serving(built_site(), handler=host_that_prefixes("run.worker.js", NO_TIMERS)) as url:
        hidden = visit(url, python=False)
        hidden.page.evaluate(f"() => {{ {NO_TIMERS} }}")
        hidden.run()
        assert list(map(outcome, records(hidden))) == list(map(outcome, records(visible)))


def test_a_file_url_says_how_to_serve_the_lab(context):
    page = context.new_page()
    page.goto((built_site() / "index.html").as_uri())
    expect(page.locator("#not-started")).to_contain_text("python -m http.server")
    expect(page.locator("#not-started")).to_have_css("opacity", "1")


def deploy_again(site):
    """A new build, whose scripts have a new folder and whose old ones are gone."""
    (old,) = site.glob("assets-*")
    old.rename(site / "assets-next")
    index = site / "index.html"
    index.write_text(index.read_text("utf-8").replace(old.name, "assets-next"), "utf-8")
    write_service_worker(site)


def test_isolation_offline_use_and_a_new_deployment(context, visit_with_service_worker, tmp_path):
    class Unreliable(SubPath):
        down = False

        def answer(self):
            self.close_connection = self.down
            return self.down or super().answer()

    site, requested, violations = shutil.copytree(built_site(), tmp_path / "site"), [], []
    context.on("request", lambda request: requested.append(request.url))
    context.on("console", lambda m: "Security Policy" in m.text and violations.append(m.text))
    with serving(site, handler=Unreliable) as url:
        visitor = visit_with_service_worker(url + "class/lab/", backend="auto")
        page, kept = visitor.page, visitor.page.get_by_text("The lab now works offline")
        assert not page.evaluate("crossOriginIsolated")
        visitor.run()
        expect(kept).to_be_visible()

        Unreliable.down = True
        page.reload()
        assert page.evaluate("crossOriginIsolated")
        visitor.run()
        expect(visitor.rows("completed")).to_have_count(8)
        expect(visitor.findings().locator("[data-topic=final]")).to_contain_text("2 seeds")

        Unreliable.down = False
        deploy_again(site)
        page.reload()
        expect(kept).to_be_visible()
        Unreliable.down = True
        page.reload()
        expect(page.locator("script")).to_have_attribute("src", "assets-next/main.js")
        expect(visitor.rows("completed")).to_have_count(8)
    assert [each for each in requested if not each.removeprefix("blob:").startswith(url)] == []
    assert not violations
