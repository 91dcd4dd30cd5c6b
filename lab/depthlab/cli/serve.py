import contextlib
import threading
import webbrowser
from typing import Annotated

import typer

from depthlab.site.server import built_site, serving

# Browser storage belongs to an origin, so the port must not change between visits.
DEFAULT_PORT = 8642


def command(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
    open_page: Annotated[bool, typer.Option("--open/--no-open")] = True,
) -> None:
    """Serve the lab on this machine's loopback address."""
    with serving(built_site(), port=port) as url, contextlib.suppress(KeyboardInterrupt):
        print(f"Depth Lab is at {url} (Ctrl-C ends it)", flush=True)
        if open_page:
            webbrowser.open(url)
        while not threading.Event().wait(1):  # an endless wait ignores Ctrl-C on Windows
            pass
