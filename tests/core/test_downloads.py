import gzip
import threading

import pytest

from core.hosts import Host
from depthlab.site.server import built_site, serving

RUN = "(spec) => depthlab.run(spec)"
QUICK = {"preset": "tiny", "train_size": 500, "validation_size": 200, "test_size": 200, "epochs": 1}


def cut_off(host):
    host.close_connection = True
    return host.send(host.stored()[:1000], Content_Length=len(host.stored()))


FAULTS = {
    "answered 403": lambda host: host.send(b"", 403),
    "answered 404": lambda host: host.send(b"", 404),
    "web page": lambda host: host.send(b"<html>Sign in</html>", Content_Type="text/html"),
    "could not download": cut_off,
    "cut off": lambda host: host.send(host.stored()[:1000]),
    "longer": lambda host: host.send(host.stored() + b"more"),
    "checksum": lambda host: host.send(host.stored()[::-1]),
}


@pytest.mark.parametrize("reason", FAULTS)
def test_a_bad_download_fails_clearly_and_a_retry_works(open_lab, reason):
    class Faulty(Host):
        broken = True

        def answer(self):
            return Faulty.broken and "/train-" in self.path and FAULTS[reason](self)

        def send_header(self, name, value):
            super().send_header(name, "max-age=600" if name == "Cache-Control" else value)

    with serving(built_site(), handler=Faulty) as url:
        page = open_lab(url + "#headless")
        record = page.evaluate(RUN, QUICK)
        assert (record["status"], record["test"]) == ("failed", None)
        assert reason in record["reason"]
        Faulty.broken = False
        assert page.evaluate(RUN, QUICK)["status"] == "completed"


@pytest.mark.parametrize(("ending", "status"), [("stop", "stopped"), ("time", "failed")])
def test_a_stalled_download_ends(open_lab, ending, status):
    stalled, hung_up = threading.Event(), threading.Event()

    class Stalling(Host):
        def answer(self):
            if "/train-" not in self.path or stalled.is_set():
                return False
            self.send(b"x", Content_Length=len(self.stored()))
            stalled.set()
            self.rfile.read(1)  # returns when the browser drops the connection
            hung_up.set()
            return True

    with serving(built_site(), handler=Stalling) as url:
        page = open_lab(url + "#headless")
        page.clock.install()
        page.evaluate(
            """(spec) => {
              globalThis.stopping = new AbortController();
              const onDownload = () => { globalThis.downloading = true; };
              globalThis.result = depthlab.run(spec, { signal: stopping.signal, onDownload });
            }""",
            QUICK,
        )
        assert stalled.wait(60)
        page.wait_for_timeout(500)  # for the one byte, which restarts the stall's clock
        page.evaluate("stopping.abort()") if ending == "stop" else page.clock.run_for(16_000)
        record = page.evaluate("result")
        assert record["status"] == status
        assert ending == "stop" or "nothing arrived" in record["reason"]
        assert hung_up.wait(10)
        assert page.evaluate(RUN, QUICK)["status"] == "completed"


def test_a_compressing_host_under_a_sub_path(open_lab):
    class Compressing(Host):
        def answer(self):
            if not self.path.startswith("/class/lab/"):
                return self.send(b"", 404)
            self.path = self.path.removeprefix("/class/lab")
            if self.path.endswith(".shard"):
                return self.send(gzip.compress(self.stored()), Content_Encoding="gzip")
            return False

    script = """async (spec) => {
      const shares = [];
      const onDownload = (received, total) => shares.push(received / total);
      return [(await depthlab.run(spec, { onDownload })).status, Math.max(...shares)];
    }"""
    with serving(built_site(), handler=Compressing) as url:
        assert open_lab(url + "class/lab/#headless").evaluate(script, QUICK) == ["completed", 1]


def test_a_plan_fetches_each_shard_once_and_test_data_last(open_lab):
    fetched = []

    class Counting(Host):
        def answer(self):
            if self.path.endswith(".shard"):
                fetched.append((self.path, len(self.stored())))

    with serving(built_site(), handler=Counting) as url:
        page = open_lab(url + "#headless")
        page.evaluate(RUN, {"epochs": 1, "test_size": 0})
        page.evaluate(RUN, {"epochs": 1, "lr": 1e6})
        assert not any("/test-" in path for path, _ in fetched)
        page = open_lab(url + "#headless")
        fetched.clear()
        page.evaluate("Promise.all([1, 2, 3].map((seed) => depthlab.run({ seed, epochs: 1 })))")
    assert len(fetched) == len(set(fetched))
    assert 1e6 < sum(size for _, size in fetched) <= 1.5e6
