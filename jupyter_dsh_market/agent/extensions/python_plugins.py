"""Loads Python packages that add tools, hooks and context through an `apply(ctx)` entry point."""

from __future__ import annotations

import asyncio
import inspect
import json
import site
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from importlib import invalidate_caches
from importlib.metadata import EntryPoint, distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from traitlets import List, Unicode
from traitlets.config import Config, Configurable

from ...errors import DshError, NotFoundError
from ...formats.components.hooks import EVENTS
from ...formats.records import Components, Hook
from ...market.loadout.loadout import Origin
from ...settings import Settings
from ..hooks.event import Handler
from ..tools.python_functions.user_code import masked
from ..types.extension import Extension, ExtensionContext, Passage
from ..types.tool import Tool

GROUP = "jupyter_dsh_market.plugins"
TIMEOUT_SECONDS = 30.0

Function = TypeVar("Function", bound=Callable[..., Any])
SettingsType = TypeVar("SettingsType", bound=Configurable)


class PythonPluginSettings(Settings):
    disabled = List(
        Unicode(), help="The entry-point names of Python plugins that are not to be loaded."
    ).tag(config=True)


class PluginContext:
    """The object that a plugin's `apply(ctx)` receives, once for each session."""

    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self.tools: list[Tool] = []
        self.handlers: list[Handler] = []
        self.providers: list[Callable[[str], Any]] = []
        self._config = config

    def settings(self, kind: type[SettingsType]) -> SettingsType:
        """Return an instance of `kind`, configured from `jupyter_dsh_config`."""
        return kind(config=self._config)

    def tool(self, function: Any = None, /, *, name: str = "", ask: bool = False) -> Any:
        """Decorate a function to make it a tool. With `ask`, each call needs permission."""
        if function is None:
            return partial(self.tool, name=name, ask=ask)
        from ..tools.python_functions.signatures import function_tool

        self.tools.append(function_tool(function, name=name, ask=ask, plugin=self.name))
        return function

    def hook(
        self, event: str, matcher: str = "", *, timeout: float = TIMEOUT_SECONDS
    ) -> Callable[[Function], Function]:
        """Decorate a function that takes a hook's input and returns its output, text or None."""
        if event not in EVENTS:
            raise NotFoundError("hook event", str(event), EVENTS)

        def register(function: Function) -> Function:
            hook = Hook(event, matcher=matcher, timeout=timeout)
            origin = Origin(self.name, "user", Path(), Components(), trusted=True)
            self.handlers.append(Handler(hook, origin, function=partial(_call, function)))
            return function

        return register

    def context(self, function: Function) -> Function:
        """Decorate a function that takes the prompt and returns text to send with it, or None."""
        self.providers.append(function)
        return function


class PythonPlugins(Extension):
    def __init__(self) -> None:
        self._plugins: dict[EntryPoint, PluginContext | DshError] = {}
        self._fingerprint: tuple[int, ...] | None = None
        self._turn: object = None
        self._reported: set[EntryPoint] = set()

    def load(self, ctx: ExtensionContext) -> list[PluginContext]:
        """Return the working plugins. After an install or removal, a new turn looks again."""
        is_new_turn, self._turn = self._turn is not ctx.turn, ctx.turn
        if is_new_turn and (fingerprint := _import_path_fingerprint(ctx)) != self._fingerprint:
            self._fingerprint, config = fingerprint, ctx.config
            disabled = PythonPluginSettings(config=config).disabled
            invalidate_caches()
            self._plugins = {
                point: self._plugins.get(point) or _apply(point, config, ctx)
                for point in installed_plugins(ctx)
                if point.name not in disabled
            }
        for point, plugin in self._plugins.items():
            if isinstance(plugin, DshError) and point not in self._reported and not ctx.preview:
                self._reported.add(point)
                ctx.notice(str(plugin), "warning")
        return [plugin for plugin in self._plugins.values() if isinstance(plugin, PluginContext)]

    def hook_handlers(self, ctx: ExtensionContext) -> list[Handler]:
        return [handler for plugin in self.load(ctx) for handler in plugin.handlers]

    async def tools(self, ctx: ExtensionContext) -> Sequence[Tool]:
        return [tool for plugin in self.load(ctx) for tool in plugin.tools]

    async def context(self, ctx: ExtensionContext, prompt: str) -> Sequence[Passage]:
        passages = []
        for plugin in self.load(ctx):
            for number, provider in enumerate(plugin.providers):
                try:
                    with masked(ctx):
                        text = await asyncio.wait_for(_call(provider, prompt), TIMEOUT_SECONDS)
                except (DshError, TimeoutError) as error:
                    cause = str(error) or f"it took more than {TIMEOUT_SECONDS:g} s"
                    ctx.notice(f"The context of {plugin.name} is left out: {cause}", "warning")
                else:
                    key = f"python:{plugin.name}:{number}"
                    passages.append(Passage("plugins", str(text or ""), key))
        return passages


def _import_path_fingerprint(ctx: ExtensionContext) -> tuple[int, ...]:
    """Return folder times that change when pip runs. The busy working folder is left out."""
    times = []
    for entry in set(sys.path) - {"", str(ctx.cwd)}:
        with suppress(OSError):  # `sys.path` may list folders that do not exist.
            times.append(Path(entry).stat().st_mtime_ns)
    return tuple(sorted(times))


def installed_plugins(ctx: ExtensionContext) -> list[EntryPoint]:
    """Find installed plugins, but none in the project, since cloning must not install code."""
    path = tuple(entry for entry in sys.path if not _is_in_project(Path(entry), ctx))
    return _entry_points(path, _import_path_fingerprint(ctx))


@lru_cache(maxsize=1)
def _entry_points(path: tuple[str, ...], _fingerprint: tuple[int, ...]) -> list[EntryPoint]:
    """This reads a file of every installed package, so it is done again only after a change."""
    packages = distributions(path=list(path))
    points = (point for each in packages for point in each.entry_points.select(group=GROUP))
    return sorted(points, key=lambda point: point.name)


def _is_in_project(path: Path, ctx: ExtensionContext) -> bool:
    """Whether `path` is in the project. The kernel's environment never counts, even there."""
    real, sites = path.resolve(), (*site.getsitepackages(), site.getusersitepackages())
    if any(real.is_relative_to(Path(folder).resolve()) for folder in sites):
        return False
    return any(real.is_relative_to(top.resolve()) for top in (ctx.loadout.project, ctx.cwd))


def _check_module(point: EntryPoint, ctx: ExtensionContext) -> None:
    """Raise `ImportError` if the module is in the project without an editable install."""
    spec = find_spec(point.module.partition(".")[0])
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    source = json.loads((point.dist and point.dist.read_text("direct_url.json")) or "{}")
    edited = source["url"].rstrip("/") + "/" if source.get("dir_info", {}).get("editable") else ()
    for place in (Path(each).absolute() for each in places):
        if _is_in_project(place, ctx) and not place.as_uri().startswith(edited):
            raise ImportError(f"{place} is not installed, and hides the module of that name")


def _apply(point: EntryPoint, config: Config, ctx: ExtensionContext) -> PluginContext | DshError:
    context = PluginContext(point.name, config)
    try:
        _check_module(point, ctx)
        with masked(ctx):
            target = point.load()
            getattr(target, "apply", target)(context)
    except (Exception, SystemExit) as error:  # Another package's code can raise anything.
        return DshError(
            f"The Python plugin {point.name} did not load: {type(error).__name__}: {error}",
            "Fix or uninstall its package, or list it in PythonPluginSettings.disabled.",
        )
    return context


async def _call(function: Callable[[Any], Any], argument: Any) -> Any:
    """Call a plugin's function. A plain one runs on a thread, so we can leave it if it hangs."""
    try:
        if inspect.iscoroutinefunction(function):
            return await function(argument)
        return await asyncio.to_thread(function, argument)
    except (Exception, SystemExit) as error:
        raise DshError(f"{type(error).__name__}: {error}") from error
