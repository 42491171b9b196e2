"""The gate collects the permission rules from every place and decides on each tool call."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from traitlets import List, Unicode

from ...errors import DshError
from ...market.api import Market
from ...market.loadout.from_folders import project_settings
from ...settings import Settings
from ...system.files import preferences
from ..types.contexts import PermissionContext
from ..types.permissions import Anchor, Decision
from .anchors import AnchorHistory, working_folder
from .file_policy import FilePolicy
from .rules import (
    BEHAVIORS,
    ActiveRule,
    Behavior,
    PermissionRule,
    argument_matches,
    check_rule,
    parse_rule,
    specifier_fault,
    subject_matches,
)
from .saved_rules import AddedRules
from .shell_policy import decide_line
from .targets import host_of, target
from .tool_lists import deny_if_unlisted, disallowed_rules

if TYPE_CHECKING:
    from ..types.tool import Call

logger = logging.getLogger(__name__)


class PermissionSettings(Settings):
    allow = List(Unicode(), help="Rules for tool calls that run without asking.").tag(config=True)
    ask = List(Unicode(), help="Rules for tool calls that always ask.").tag(config=True)
    deny = List(Unicode(), help="Rules for tool calls that never run.").tag(config=True)


class Gate:
    """Decides whether a session's tool calls are allowed, are denied, or need approval."""

    def __init__(self, market: Market, functions: Callable[[], Sequence[str]] = tuple) -> None:
        """`functions` lists the user's own tools, whose names are never taken for misspellings."""
        self._market, self._functions = market, functions
        self._settings = PermissionSettings(config=market.config)
        self._own = AddedRules({})
        self._anchor_history = AnchorHistory()
        self._last: Anchor | None = None
        self.outer: Callable[[], Gate | None] = lambda: None
        """Returns the notebook's gate, whose rules also hold here. Rules added here stay here."""

    @property
    def anchor_history(self) -> AnchorHistory:
        """The history of working folders, which all the sessions of one kernel share."""
        return (self.outer() or self)._anchor_history

    def decide(self, call: Call[PermissionContext]) -> Decision:
        """Try the deny rules, then the ask rules, then the allow rules, then the tool's default."""
        if denial := deny_if_unlisted(call):
            return denial
        files = self.policy(call.ctx)
        decisions = [*_on_arguments(call, files.entries), self._on_subject(call, files)]
        return min(decisions, key=lambda decision: BEHAVIORS.index(decision.behavior))

    def _on_subject(self, call: Call[PermissionContext], files: FilePolicy) -> Decision:
        """Decide by the path, command, host or component that the call is about."""
        tool = call.tool
        if tool.path_argument:
            return files.on_path(tool.name, target(call), tool.family)
        entries = [entry for entry in files.entries if entry.rule.concerns(tool)]
        if tool.command_argument:
            return decide_line(call.arguments[tool.command_argument], entries, files)
        for entry in entries:
            if subject_matches(entry.rule, call):
                return entry.decision
        if tool.effect in ("none", "read"):
            return Decision("allow")
        if not tool.url_argument:
            return Decision("ask", rules=(tool.name,))
        host = host_of(call.arguments[tool.url_argument])
        plain = re.fullmatch(r"[\w.:-]+", host)
        return Decision("ask", rules=(f"WebFetch(domain:{host})",) if plain else ())

    def anchor(self) -> Anchor:
        """Return the folder that the user chose, even if the model has since moved elsewhere."""
        return self.anchor_history.anchor(self._here())

    def policy(self, ctx: PermissionContext) -> FilePolicy:
        """Return the rules that are in force now, to decide on many files without reading again."""
        grants = _parse_rules({"allow": ctx.grants}, "skill")
        entries = [*disallowed_rules(ctx.withheld), *self.entries(ctx), *grants]
        return FilePolicy(entries, ctx, self.anchor_history.visited)

    def entries(self, ctx: PermissionContext | None = None) -> list[ActiveRule]:
        """Return every rule except those that skills grant, in the order in which they are tried.

        The files are read on each call, because other kernels may change them.
        """
        outer = self.outer()
        settings: dict[str, list[str]] = {each: getattr(self._settings, each) for each in BEHAVIORS}
        found = [
            *_parse_rules({"deny": self._market.settings.deny}, "administrator"),
            *_parse_rules(settings, "settings"),
            *_parse_added_rules(AddedRules(preferences().read()), "saved"),
            *self._project_rules(ctx),
            *(_parse_added_rules(outer._own, "notebook") if outer and outer is not self else ()),
            *_parse_added_rules(self._own, "kernel"),
        ]
        found += [
            replace(entry, rule=entry.rule.as_meant)
            for entry in found
            if entry.restricts
            and entry.rule.as_meant != entry.rule
            and entry.rule.tool not in self._functions()
        ]
        return sorted(found, key=lambda entry: BEHAVIORS.index(entry.behavior))

    def denials(self) -> list[PermissionRule]:
        return [entry.rule for entry in self.entries() if entry.behavior == "deny"]

    def add(self, behavior: Behavior, rules: Iterable[str], save: bool = False) -> None:
        """Add permission rules to this session or, with `save`, to every session.

        Raises DshError, and adds nothing, if one of the rules could not work. A saved allow rule is
        relative to whichever project is in use.
        """
        checked = [check_rule(text, behavior, self._functions()) for text in rules]
        here = self._here()
        anchors = [here._replace(project=self.anchor_history.anchor(here).project)]
        if behavior != "allow":
            anchors.append(here)
        elif save:
            anchors = []
        with self._editing(save) as held:
            for rule in checked:
                held.add(behavior, rule, anchors)

    def remove(self, behavior: Behavior, rules: Sequence[str]) -> None:
        """Remove rules, named as `entries` lists them, from this session and from those saved."""
        texts = [str(parse_rule(text)) for text in rules]
        entries = [entry for entry in self.entries() if entry.behavior == behavior]
        for text in texts:
            origins = {entry.origin for entry in entries if str(entry.rule) == text}
            if not origins:
                raise DshError(f"There is no {behavior} rule {text}.", f"`{behavior}` lists them.")
            if origins.isdisjoint(("kernel", "saved")):
                raise DshError(f"{text} cannot be removed from here.", _REMEDIES[min(origins)])
        for entry in entries:
            if str(entry.rule) in texts and entry.origin in ("kernel", "saved"):
                with self._editing(entry.origin == "saved") as held:
                    held.remove(behavior, entry.written)

    def _here(self) -> Anchor:
        """Return where the process is, or where it last was if that folder has been deleted."""
        if folder := working_folder():
            self._last = Anchor(folder, self._market.project)
        return self._last or Anchor(self._market.project, self._market.project)

    def _project_rules(self, ctx: PermissionContext | None) -> Iterator[ActiveRule]:
        """Yield the rules of the user's project, and the restrictions of one the model moved to."""
        own = ctx.anchor.project if ctx else self.anchor().project
        for project in dict.fromkeys([own, self._here().project]):
            settings = project_settings(Market(project, self._market.config))
            entries = _parse_rules(settings["permissions"], "project")
            yield from (each for each in entries if project == own or each.restricts)

    @contextmanager
    def _editing(self, saved: bool) -> Iterator[AddedRules]:
        if not saved:
            yield self._own
            return
        with preferences().edit() as data:
            yield AddedRules(data)


_REMEDIES = {
    "administrator": "Ask your administrator to change MarketSettings.deny.",
    "settings": "Change PermissionSettings in jupyter_dsh_config.",
    "project": "Change the project's .dsh/settings.json or .claude/settings.json.",
    "notebook": "Remove it with --remove, after the `%dsh` line that added it.",
    "saved": "Change preferences.json in the store.",
}


def _on_arguments(
    call: Call[PermissionContext], entries: Iterable[ActiveRule]
) -> Iterator[Decision]:
    """Yield the decisions of deny and ask rules that test an argument, or that make no sense.

    A specifier that could match no call makes its rule apply to every call of the tool, so that a
    mistake in a settings file never lets through what it was meant to stop.
    """
    for entry in entries:
        rule = entry.rule
        if not (entry.restricts and rule.specifier and rule.concerns(call.tool)):
            continue
        is_exact = rule.tool in call.tool.names
        names = call.tool.schema.get("properties", ()) if is_exact else None
        if argument_matches(rule, call):
            yield entry.decision
        elif fault := specifier_fault(rule, names):
            reason = f"{entry.decision.reason} It covers every call until it is fixed: {fault}"
            yield replace(entry.decision, reason=reason)


def _parse_added_rules(added: AddedRules, origin: str) -> Iterator[ActiveRule]:
    for entry in _parse_rules(added.rules, origin):
        anchors = added.anchors(entry.behavior, entry.rule)
        yield replace(entry, anchors=anchors) if anchors else entry


def _parse_rules(rules: Mapping[str, Sequence[str]], origin: str) -> Iterator[ActiveRule]:
    """Parse the rules. Skip a faulty allow rule, but raise DshError for any other faulty rule."""
    for behavior in BEHAVIORS:
        for text in rules.get(behavior, ()):
            try:
                rule = parse_rule(text)
            except DshError as error:
                if behavior == "allow":
                    logger.info("One of the %s allow rules is skipped. %s", origin, error.cause)
                    continue
                cause = f"{error.cause} It is one of the {origin} {behavior} rules."
                raise DshError(cause, _REMEDIES[origin]) from error
            if not (behavior == "allow" and rule.spans_servers):
                yield ActiveRule(behavior, rule, origin, written=text)
