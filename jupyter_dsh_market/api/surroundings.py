"""What the view tells a newcomer: where to find plugins, and how to install this package."""

import json
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distributions

from ..errors import ForbiddenError
from ..market.results import SourceView
from ..market.settings import MarketSettings
from ..market.store.urls import locate, repository

PACKAGE = "jupyter-dsh-market"
WELL_KNOWN = (
    "starter",
    "anthropics/knowledge-work-plugins",
    "anthropics/claude-plugins-official",
    "wshobson/agents",
    "posit-dev/skills",
    "duckdb/duckdb-skills",
    "obra/superpowers",
)


def suggested_sources(settings: MarketSettings, sources: list[SourceView]) -> Iterator[str]:
    """Those that are allowed and have not been added."""
    added = {repository(source.url) for source in sources}
    for src in WELL_KNOWN:
        url = locate(src).url
        try:
            settings.check_url(url)
        except ForbiddenError:
            continue
        if repository(url) not in added:
            yield src


@cache
def requirement() -> str:
    """What gives another environment this same package, which need not be from an index."""
    installed = next(iter(distributions(name=PACKAGE)), None)
    if installed is None:
        return PACKAGE
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if checkout := origin.get("vcs_info"):
        return f"{checkout['vcs']}+{origin['url']}@{checkout['commit_id']}"
    return str(origin.get("url", f"{PACKAGE}=={installed.version}"))
