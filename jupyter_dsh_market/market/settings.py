"""The administrator's settings, as traitlets. `store.policy` enforces them."""

from typing import Any

from traitlets import Bool, Dict, Float, List, Unicode, Union

from ..settings import Settings
from .store.policy import Policy


class MarketSettings(Settings, Policy):
    sources: Any = List(
        Union([Unicode(), Dict()]),
        help="Sources that everyone has and cannot remove: each a SRC, or {'url': SRC, 'ref': R}.",
    ).tag(config=True)
    plugins: Any = List(
        Unicode(), help="Plugins that are installed for everyone and cannot be switched off."
    ).tag(config=True)
    trust_plugins: Any = Bool(
        False, help="Trust those plugins as they are installed, and do not wait for each user."
    ).tag(config=True)
    allowed_urls: Any = List(
        Unicode(),
        default_value=None,
        allow_none=True,
        help="Glob patterns for the only URLs and folders that sources, remote entries and lock "
        "files may name. An npm package is `npm:NAME`. None allows all.",
    ).tag(config=True)
    denied_plugins: Any = List(
        Unicode(), help="Glob patterns for plugins, as `name` or `name@source`, that never load."
    ).tag(config=True)
    deny = List(
        Unicode(), help="Permission rules, such as `Bash(curl *)`, that no command removes."
    ).tag(config=True)
    read_only: Any = Bool(
        False, help="Refuse every change to sources, installs and their switches."
    ).tag(config=True)
    fetch_timeout: Any = Float(
        Policy.fetch_timeout, help="Seconds that git, npm or a download may go without progress."
    ).tag(config=True)
