"""The host's side of `depthlab parity`, with scripts in place of Firefox and WebKit."""

import asyncio
import os
import signal
import sys
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import urlopen

import pytest
from typer.testing import CliRunner

from depthlab.cli import app
from depthlab.errors import LabError
from depthlab.parity.browsers import BROWSERS, firefox_command
from depthlab.parity.remote import remote_lab

# Answers each task with its own process id, or with an error.
OBEDIENT = """
import json, os, sys, urllib.parse, urllib.request
answer, url = None, urllib.parse.urljoin(sys.argv[-1], "next")
while True:
    task, *_ = json.load(urllib.request.urlopen(url, json.dumps(answer).encode()))
    answer = {"value": [os.getpid(), os.environ["HOME"]]} if task == "open" else {"error": "no"}
"""


@pytest.fixture(autouse=True)
def _kept_signal_handler():
    handler = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def install(source):
        program = tmp_path / "browser"
        program.write_text(f"#!{sys.executable}\n{source}")
        program.chmod(0o755)
        for name in ("DEPTHLAB_FIREFOX", "DEPTHLAB_WEBKIT"):
            monkeypatch.setenv(name, str(program))
        monkeypatch.setenv("DISPLAY", "unused")

    return install


def parity(*arguments):
    return CliRunner().invoke(app, ["parity", *map(str, arguments)], catch_exceptions=False).output


@pytest.mark.parametrize("name", ["firefox", "webkit"])
def test_a_browser_answers_and_leaves_nothing_behind(stand_in, name):
    async def visit():
        with remote_lab() as remote:
            async with BROWSERS[name](remote.url):
                with pytest.raises(LabError, match=r"^no$"):
                    await remote.call("refuse")
                return await remote.call("open")

    stand_in(OBEDIENT)
    process, home = asyncio.run(visit())
    assert not os.access(home, os.F_OK)
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


def test_every_failed_check_is_named(stand_in):
    stand_in(OBEDIENT)
    with pytest.raises(LabError, match=r"failed on cpu, webgpu, webgl, run, page$"):
        parity("--browser", "webkit", "--page")


def test_a_browser_that_ends_is_reported_in_its_own_words(stand_in):
    stand_in("raise SystemExit('cannot open the display')")
    with pytest.raises(LabError, match="ended with status 1\ncannot open the display"):
        parity("--browser", "firefox")


def test_a_silent_browser_is_given_up():
    with remote_lab() as remote, pytest.raises(TimeoutError, match="no answer to 'open'"):
        asyncio.run(remote.call("open", seconds=0))


def test_only_the_page_with_the_secret_address_gets_tasks():
    with remote_lab() as remote:
        with urlopen(remote.url) as page:
            assert b"remote.js" in page.read()
        for path, body in [("/next", b"null"), ("/remote.html", None), ("remote.py", None)]:
            with pytest.raises(HTTPError, match="404") as refusal:
                urlopen(urljoin(remote.url, path), body)
            refusal.value.close()


def test_firefox_sends_all_its_own_traffic_to_our_server(stand_in, tmp_path):
    stand_in("")
    firefox_command("http://127.0.0.1:8123/secret/remote.html", tmp_path)
    preferences = (tmp_path / "user.js").read_text()
    for line in ('type", 1', 'ssl", "127.0.0.1"', 'ssl_port", 8123', 'http_port", 8123'):
        assert f'user_pref("network.proxy.{line});' in preferences


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[]", "is not an oracle"),
        ('{"format": 9, "cases": []}', "has format 9"),
        ('{"format": 1, "cases": []}', "holds no cases"),
    ],
)
def test_a_bad_oracle_is_refused(tmp_path, text, cause):
    (tmp_path / "oracle.json").write_text(text)
    with pytest.raises(LabError, match=cause):
        parity("--oracle", tmp_path / "oracle.json")


def test_an_unknown_browser_is_refused():
    with pytest.raises(LabError, match="--browser: choose one of chromium, firefox"):
        parity("--browser", "nonesuch")
