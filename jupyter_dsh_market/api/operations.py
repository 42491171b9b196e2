"""The operations of the REST API. Each one is a thin call to `Market`."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from threading import Event
from typing import Any

from ..errors import DshError, ForbiddenError
from ..market.api import Market
from ..market.results import SourceView
from ..market.store.jobs import Progress
from ..market.store.records import STARTER
from .jobs import Jobs
from .watcher import StoreWatcher

PACKAGE = "jupyter-dsh-market"
SUGGESTED_SKILLS = 5


@dataclass(frozen=True)
class Operations:
    """Has one method for each `operationId` in `openapi.yaml`.

    A method receives the request's parameters and the fields of its body as keyword arguments.
    """

    market: Market
    jobs: Jobs
    watcher: StoreWatcher
    cancel: Event
    progress: Progress | None = None

    @property
    def _job_controls(self) -> dict[str, Any]:
        return {"progress": self.progress, "cancel": self.cancel}

    def get_settings(self) -> Any:
        settings, sources = self.market.settings, self.market.sources()
        return {
            "project": str(self.market.project),
            "read_only": settings.read_only,
            "allowed_urls": settings.allowed_urls,
            "suggested_sources": list(suggested_sources(self.market, sources)),
            "requirement": pip_requirement(),
            "diagnostics": self.market.faults(readable=[source.id for source in sources]),
        }

    def watch(self, client: str, seconds: int) -> Any:
        self.watcher.watch(client, seconds, self.market)
        return {"seconds": seconds}

    def list_sources(self) -> Any:
        return [source.to_json() for source in self.market.sources()]

    def add_source(self, url: str, ref: str = "") -> Any:
        return self.market.add_source(url, ref, **self._job_controls).to_json()

    def edit_source(self, id: str, **changes: Any) -> Any:
        return self.market.edit_source(id, **changes, **self._job_controls).to_json()

    def refresh_source(self, id: str) -> Any:
        (source,) = self.market.refresh(id, **self._job_controls)
        if source.error:
            raise DshError(source.error)
        return source.to_json()

    def remove_source(self, id: str, project: bool = False) -> Any:
        plugins = self.market.plugins(installed=True, source=id) if project else []
        if pinned := [plugin.id for plugin in plugins if plugin.project]:
            self.market.uninstall(*pinned, project=True)
        return self.market.remove_source(id)

    def list_plugins(self, **filters: Any) -> Any:
        return [plugin.to_json() for plugin in self.market.plugins(**filters)]

    def search(self, **filters: Any) -> Any:
        return self.market.browse(**filters).to_json()

    def get_suggestions(self, query: str = "") -> Any:
        skills = self.market.search_skills(query, SUGGESTED_SKILLS) if query.strip() else []
        return {
            "skills": [skill.to_json() for skill in skills],
            "marketplaces": [one.to_json() for one in self.market.directory(query)],
        }

    def get_plugin(self, id: str) -> Any:
        return self.market.info(id, **self._job_controls).to_json()

    def get_preview(self, id: str, key: str) -> Any:
        return {"text": self.market.preview(id, key)}

    def install(self, plugins: list[str], **choices: Any) -> Any:
        installed = self.market.install(*plugins, **choices, **self._job_controls)
        return [plugin.to_json() for plugin in installed]

    def uninstall(self, id: str, project: bool = False) -> Any:
        return self.market.uninstall(id, project=project)

    def switch(self, id: str, enabled: bool, key: str = "") -> Any:
        switch = self.market.enable if enabled else self.market.disable
        return switch(f"{id}:{key}" if key else id)[0].to_json()

    def get_trust(self, id: str) -> Any:
        return self.market.trust_request(id).to_json()

    def trust(self, id: str, digest: str) -> Any:
        return self.market.trust(id, digest).to_json()

    def untrust(self, id: str) -> Any:
        return self.get_trust(self.market.untrust(id))

    def get_options(self, id: str) -> Any:
        return _with_exact_numbers(self.market.option_form(id).to_json())

    def set_options(self, id: str, values: dict[str, Any]) -> Any:
        return _with_exact_numbers(self.market.configure(id, values).to_json())

    def get_update(self, id: str, project: bool = False) -> Any:
        return self._update(id, project=project, dry_run=True)

    def update(self, id: str, project: bool = False, digest: str = "") -> Any:
        return self._update(id, project=project, digest=digest, trust=bool(digest))

    def rollback(self, id: str, project: bool = False) -> Any:
        return self.market.rollback(id, project=project, **self._job_controls).to_json()

    def sync(self) -> Any:
        return [outcome.to_json() for outcome in self.market.sync(**self._job_controls)]

    def get_job(self, id: str) -> Any:
        return self.jobs.find(id).to_json()

    def cancel_job(self, id: str) -> Any:
        self.jobs.find(id).cancel.set()
        return self.get_job(id)

    def _update(self, id: str, **choices: Any) -> Any:
        return self.market.update(id, refresh=False, **choices, **self._job_controls)[0].to_json()


def _with_exact_numbers(value: Any) -> Any:
    """Write as text each whole number that JavaScript would round."""
    if isinstance(value, dict):
        return {key: _with_exact_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_exact_numbers(item) for item in value]
    return str(value) if isinstance(value, int) and abs(value) >= 2**53 else value


def suggested_sources(market: Market, sources: list[SourceView]) -> Iterator[str]:
    """Yield the well-known sources that are allowed and have not been added yet."""
    if all(source.kind != "bundled" for source in sources):
        with suppress(ForbiddenError):
            market.settings.check_url(STARTER.url)
            yield "starter"
    yield from (one.src for one in market.directory())


@cache
def pip_requirement() -> str:
    """Return what `pip install` needs to get this same release, even if it is not from an index."""
    installed = next(iter(distributions(name=PACKAGE)), None)
    if installed is None:
        return PACKAGE
    direct_url = json.loads(installed.read_text("direct_url.json") or "{}")
    if checkout := direct_url.get("vcs_info"):
        return f"{checkout['vcs']}+{direct_url['url']}@{checkout['commit_id']}"
    return str(direct_url.get("url", f"{PACKAGE}=={installed.version}"))
