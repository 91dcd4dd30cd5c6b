"""The lab in headless Chromium, for the command line."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

from playwright.async_api import Browser, Error, Page, async_playwright

from depthlab.chromium import launch_options
from depthlab.errors import LabError
from depthlab.site.server import built_site, serving


@contextlib.asynccontextmanager
async def chromium() -> AsyncIterator[Browser]:
    async with async_playwright() as playwright:
        try:
            # Ctrl-C is ours to handle: the browser must outlive it for runs to stop cleanly.
            browser = await playwright.chromium.launch(**launch_options(), handle_sigint=False)
        except Error as error:
            raise LabError(
                "Chromium did not start. Install it (`python -m playwright install chromium`), or "
                f"set DEPTHLAB_CHROMIUM to its path. {error.message.splitlines()[0]}"
            ) from None
        async with browser:
            yield browser


@contextlib.asynccontextmanager
async def headless_lab() -> AsyncIterator[Page]:
    """A page in which `depthlab` is ready, without the user interface."""
    with serving(built_site()) as url:
        async with chromium() as browser:
            page = await browser.new_page()
            await page.goto(f"{url}#headless")
            await page.wait_for_function("() => 'depthlab' in globalThis")
            yield page


async def call(page: Page, script: str, argument: Any = None) -> Any:
    """Evaluate a function in the page. What it throws becomes a LabError."""
    try:
        return await page.evaluate(script, argument)
    except Error as error:
        message = error.message.split("\n    at ")[0]
        raise LabError(message.removeprefix("Page.evaluate: ").removeprefix("Error: ")) from None
