"""One method for each `operationId`. Its arguments are the parameters and the body's fields."""

from dataclasses import dataclass
from threading import Event
from typing import Any

from ..errors import DshError
from ..market.api import Market
from ..market.results import Update
from ..market.store.jobs import Progress
from .jobs import Jobs
from .surroundings import requirement, suggested_sources


@dataclass(frozen=True)
class Operations:
    market: Market
    jobs: Jobs
    cancel: Event
    progress: Progress | None = None

    @property
    def _watched(self) -> dict[str, Any]:
        return {"progress": self.progress, "cancel": self.cancel}

    def get_settings(self) -> Any:
        settings, sources = self.market.settings, self.market.sources()
        return {
            "read_only": settings.read_only,
            "allowed_urls": settings.allowed_urls,
            "suggested_sources": list(suggested_sources(settings, sources)),
            "requirement": requirement(),
            "diagnostics": self.market.faults(readable=[source.id for source in sources]),
        }

    def list_sources(self) -> Any:
        return [source.to_json() for source in self.market.sources()]

    def add_source(self, url: str, ref: str = "") -> Any:
        return self.market.add_source(url, ref, **self._watched).to_json()

    def edit_source(self, id: str, **changes: Any) -> Any:
        return self.market.edit_source(id, **changes, **self._watched).to_json()

    def refresh_source(self, id: str) -> Any:
        (source,) = self.market.refresh(id, **self._watched)
        if source.error:
            raise DshError(source.error)
        return source.to_json()

    def remove_source(self, id: str) -> Any:
        return self.market.remove_source(id)

    def list_plugins(self, **filters: Any) -> Any:
        return [plugin.to_json() for plugin in self.market.plugins(**filters)]

    def search(self, **filters: Any) -> Any:
        return self.market.browse(**filters).to_json()

    def get_plugin(self, id: str) -> Any:
        return self.market.info(id, **self._watched).to_json()

    def get_preview(self, id: str, key: str) -> Any:
        return {"text": self.market.preview(id, key)}

    def install(self, plugins: list[str], **choices: Any) -> Any:
        installed = self.market.install(*plugins, **choices, **self._watched)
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
        return self.market.option_form(id).to_json()

    def set_options(self, id: str, values: dict[str, Any]) -> Any:
        return self.market.configure(id, values).to_json()

    def get_update(self, id: str, project: bool = False) -> Any:
        return self._update(id, project=project, dry_run=True)

    def update(self, id: str, project: bool = False, digest: str | None = None) -> Any:
        def was_shown(update: Update) -> bool:
            return update.digest == digest

        return self._update(id, project=project, trust=was_shown)

    def rollback(self, id: str) -> Any:
        return self.market.rollback(id, **self._watched).to_json()

    def get_job(self, id: str) -> Any:
        return self.jobs.find(id).to_json()

    def cancel_job(self, id: str) -> Any:
        self.jobs.find(id).cancel.set()
        return self.get_job(id)

    def _update(self, id: str, **choices: Any) -> Any:
        return self.market.update(id, refresh=False, **choices, **self._watched)[0].to_json()
