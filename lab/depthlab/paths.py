"""Where the built site and the datasets lie, in a checkout and in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
SITE = PACKAGE / "_site"
CHECKOUT = PACKAGE.parent.parent
WEB = CHECKOUT / "lab" / "web"
IN_CHECKOUT = (WEB / "lab.ts").exists()
# The wheel holds the shards once, inside the site.
DATASETS = CHECKOUT / "dataset" if IN_CHECKOUT else SITE / "data"
FIXTURE = PACKAGE / "fixture.json"
