"""Opening an address in a browser. Those that we start get a new profile, which is then deleted."""

import asyncio
import contextlib
import json
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from urllib.parse import urlsplit

from depthlab.errors import LabError

FIREFOX_PREFERENCES = {
    # GPUs that Firefox would hold back, software ones among them, are to be checked too.
    "dom.webgpu.enabled": True,
    "gfx.webgpu.ignore-blocklist": True,
    "webgl.force-enabled": True,
    # No first-run pages, updates or reports.
    "app.normandy.enabled": False,
    "app.update.auto": False,
    "browser.aboutwelcome.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.shell.checkDefaultBrowser": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "termsofuse.bypassNotification": True,
    "toolkit.telemetry.enabled": False,
    # Whatever else it sends goes to our own server as its proxy, and ends there.
    "network.dns.disabled": True,
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.proxy.type": 1,
    "network.trr.mode": 5,
}
MINI_BROWSERS = ("lib/*/webkit*gtk-*/MiniBrowser", "lib*/webkit*gtk-*/MiniBrowser")


def firefox_command(url: str, profile: Path) -> list[str]:
    program = _program("FIREFOX", shutil.which("firefox-esr") or shutil.which("firefox"))
    server, preferences = urlsplit(url), dict[str, object](FIREFOX_PREFERENCES)
    for proxy in ("network.proxy.http", "network.proxy.ssl"):
        preferences |= {proxy: server.hostname, f"{proxy}_port": server.port}
    lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items()]
    (profile / "user.js").write_text("".join(lines))
    return [program, "--new-instance", "--profile", str(profile), url]


def webkit_command(url: str, profile: Path) -> list[str]:
    """WebKitGTK's own small browser, which has no telemetry and no updates."""
    found = (str(path) for pattern in MINI_BROWSERS for path in Path("/usr").glob(pattern))
    # Safari has this feature on, and WebKitGTK has it off.
    return [_program("WEBKIT", next(found, None)), "--features=+AllowWebGLInWorkers", url]


def _program(name: str, found: str | None) -> str:
    if program := os.environ.get(f"DEPTHLAB_{name}") or found:
        return program
    package = {"FIREFOX": "firefox-esr", "WEBKIT": "webkit2gtk-driver"}[name]
    raise LabError(f"the browser was not found: install {package}, or set DEPTHLAB_{name} to it")


def _display() -> list[str]:
    """Not headless, because Firefox then has no WebGL."""
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        return []
    if not shutil.which("xvfb-run"):
        raise LabError("there is no display for the browser: install xvfb")
    return ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1440x1000x24"]


@contextlib.asynccontextmanager
async def _started(command: Callable[[str, Path], list[str]], url: str) -> AsyncIterator[None]:
    """If the browser ends early, so does the body, with what the browser last said."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        arguments, log = command(url, Path(home)), Path(home, "output.log")
        folders = ("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
        # The display's key is looked for in the home folder, unless it is named.
        key = {"XAUTHORITY": str(Path.home() / ".Xauthority")}
        with log.open("wb") as output:
            process = await asyncio.create_subprocess_exec(
                *_display(),
                *arguments,
                stdout=output,
                stderr=output,
                env=key | os.environ | dict.fromkeys(folders, home),
                start_new_session=True,
            )
        ended = asyncio.ensure_future(process.wait())
        try:
            async with asyncio.timeout(None) as deadline:
                ended.add_done_callback(interrupt := lambda _: deadline.reschedule(0))
                yield
        except TimeoutError:
            if not deadline.expired():
                raise
            said = "\n".join(log.read_text(errors="replace").splitlines()[-5:])
            raise LabError(f"the browser ended with status {ended.result()}\n{said}") from None
        finally:
            ended.remove_done_callback(interrupt)
            with contextlib.suppress(ProcessLookupError):
                if sys.platform == "win32":
                    process.terminate()
                else:
                    os.killpg(process.pid, signal.SIGTERM)
            await ended


@contextlib.asynccontextmanager
async def _chromium(url: str) -> AsyncIterator[None]:
    from depthlab.browser import chromium

    async with chromium() as browser:
        await (await browser.new_page()).goto(url, wait_until="commit")
        yield


@contextlib.asynccontextmanager
async def _by_hand(url: str) -> AsyncIterator[None]:
    print(f"Open {url} in a browser on this machine.", flush=True)
    yield


BROWSERS: dict[str, Callable[[str], AbstractAsyncContextManager[None]]] = {
    "chromium": _chromium,
    "firefox": lambda url: _started(firefox_command, url),
    "webkit": lambda url: _started(webkit_command, url),
    "other": _by_hand,
}
