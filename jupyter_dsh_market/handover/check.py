"""Says whether a notebook will replay for someone else, without running any of it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..agent.prompt_cell import prompt_of
from ..agent.types.messages import Input
from ..market.loadout.loadout import Origin
from ..market.store.lockfile import LOCK_NAME
from ..phrases import listed
from ..remedies import CommandLine
from .chains import Chain
from .files import why_absent
from .inventory import Inventory

EARLIER_TAKE = "earlier take"
RUN_ALL = "Restart the kernel and Run All, with a model."

_SESSION_VARIABLE = re.compile(r"(\w+) *= *(?:\w+\.)?current_session\(\)")
_NOUNS = {
    "attachments": "attached file",
    "variables": "attached variable",
    "notebook": "attached cell",
    "skill": "skill",
    "hooks": "hook message",
}
_NEED_APPROVAL = ("Python", "Bash", "Write", "Edit")


@dataclass(frozen=True)
class Finding:
    subject: Literal["turn", "plugin", "file", "permission", "secret"]
    message: str
    remedy: str = ""
    is_problem: bool = True
    """A problem stops the replay for someone else. Any other finding is only worth knowing."""


def examine(inventory: Inventory) -> list[Finding]:
    """Return the problems, and then the notes."""
    found = [
        *_turns(inventory),
        *_python_turns(inventory),
        *_plugins(inventory),
        *_own_components(inventory),
    ]
    found += [*_files(inventory), *_approvals(inventory)]
    return sorted(dict.fromkeys(found), key=lambda finding: not finding.is_problem)


def recorded_data(inventory: Inventory) -> dict[str, int]:
    """Count what the notebook's takes hold, under the noun for each kind."""
    counts = Counter({"turn": len(inventory.takes)})
    for _, take in inventory.takes:
        messages = (message for thread in take.threads.values() for message in thread)
        for message in (each for each in messages if isinstance(each, Input)):
            counts.update(f"{outcome.tool} result" for outcome in message.outcomes)
            counts.update(_NOUNS.get(each.origin, "other text") for each in message.passages)
            counts["image"] += sum(len(outcome.result.images) for outcome in message.outcomes)
    needed = {take.id for _, take in inventory.takes}
    held = {id for chain in inventory.chains for id in chain.recording.takes}
    counts[EARLIER_TAKE] = len(held - needed)
    return dict(+counts)


def cell_name(index: int) -> str:
    return f"cell {index + 1}"


def shown_path(path: Path, inventory: Inventory) -> str:
    inside = path.is_relative_to(inventory.project)
    return (path.relative_to(inventory.project) if inside else path).as_posix()


def _turns(inventory: Inventory) -> Iterator[Finding]:
    for run in inventory.notebook.conversations():
        if not run.session and (asked := [each for each in run.prompts if not each.is_done]):
            cells = listed(cell_name(prompt.index) for prompt in asked)
            remedy = f"Put `%dsh session NAME` above the first prompt. Then: {RUN_ALL}"
            yield Finding("turn", f"No session records the prompt in {cells}.", remedy)
    for chain in inventory.chains:
        yield from _chain(chain, inventory)
    for index, take in inventory.takes:
        if take.status == "failed":
            yield Finding(
                "turn", f"The turn in {cell_name(index)} failed when it was recorded.", RUN_ALL
            )
        for reason in take.unfit.values():
            yield Finding("turn", f"The turn in {cell_name(index)} cannot replay. {reason}")
    for index, words in inventory.notebook.commands():
        if words[0] == "undo":
            message = f"`%dsh undo` in {cell_name(index)} throws a turn away, so it never replays."
            yield Finding("turn", message, f"Delete that line and the turn's cell. Then: {RUN_ALL}")


def _python_turns(inventory: Inventory) -> Iterator[Finding]:
    cells = [each for each in inventory.notebook.code_cells() if not prompt_of(each[1])]
    names = [name for _, source in cells for name in _SESSION_VARIABLE.findall(source)]
    session = "|".join([r"current_session\(\)", *names])
    asking = re.compile(rf"(?m)^[^#\n]*\b(?:{session})\.ask(?:_async|_many)?\(")
    with_takes = {index for index, _ in inventory.takes}
    with_takes.update(*(chain.unknown_rows for chain in inventory.chains))
    for index, source in cells:
        cell = cell_name(index)
        if index in with_takes and "%dsh compact" not in source:
            message = f"The turns that {cell} asks from Python replay if it asks the same prompts."
            yield Finding("turn", message, is_problem=False)
        elif asking.search(source):
            is_sure = "def " not in source  # Another cell may be what calls the function.
            message = f"No take was found for what {cell} asks from Python."
            yield Finding("turn", message, RUN_ALL if is_sure else "", is_sure)


def _chain(chain: Chain, inventory: Inventory) -> Iterator[Finding]:
    run, recording = chain.run, chain.recording
    if "--live" in run.options:
        message = f"`%dsh session {run.session} --live` asks the model every time."
        yield Finding("turn", message, "Remove --live.")
    if "--continue" in run.options:
        message = f"`%dsh session {run.session} --continue` goes on from turns that no cell asks."
        yield Finding("turn", message, "Remove --continue.")
    if not recording.exists:
        cause, remedy = recording.why_absent()
        yield Finding("turn", cause, f"{RUN_ALL} {remedy}")
    elif chain.missing:
        first, *later = chain.missing
        why = recording.why_missing(chain.ids, inventory.marks.as_recorded(first.text))
        rest = listed(cell_name(prompt.index) for prompt in later)
        sentences = [f"The prompt in {cell_name(first.index)} has no take.", why]
        sentences += [f"The turns after it cannot replay either: {rest}."] if later else []
        yield Finding("turn", " ".join(filter(None, sentences)), RUN_ALL)


def pin_id(name: str, inventory: Inventory) -> str | None:
    """Return the id under which the lock pins the plugin that takes know as `name`."""
    origin = _origin(name, inventory)
    ids = (
        id for id in inventory.pins if (id == origin.id if origin else id.startswith(f"{name}@"))
    )
    return next(ids, None)


def installs_from_its_own_folder(name: str, inventory: Inventory) -> bool:
    """Whether a `%dsh install` line names the plugin's folder, inside the project."""
    words = (
        word for _, line in inventory.notebook.commands() if line[0] == "install" for word in line
    )
    origin = _origin(name, inventory)
    folders = (
        (inventory.notebook.path.parent / word).resolve() for word in words if word.startswith(".")
    )
    return any(
        folder.is_relative_to(inventory.project)
        and (folder == origin.root if origin else folder.name == name)
        for folder in folders
    )


def _origin(name: str, inventory: Inventory) -> Origin | None:
    return next((each for each in inventory.loadout.origins if each.namespace == name), None)


def _plugins(inventory: Inventory) -> Iterator[Finding]:
    locking = f"Run `{CommandLine('lock')}`."
    for name, index in sorted(inventory.plugins.items()):
        if not pin_id(name, inventory) and not installs_from_its_own_folder(name, inventory):
            message = f"The plugin {name}, which {cell_name(index)} uses, is not in {LOCK_NAME}."
            remedy = locking if _origin(name, inventory) else f"Install it. {locking}"
            yield Finding("plugin", message, remedy)
    for origin in (hook.origin for hook in inventory.loadout.hooks if inventory.takes):
        if origin.kind != "project" and origin.id not in inventory.pins:
            message = f"The hooks of {origin.id} run for you alone, and may have changed a result."
            remedy = locking if origin.kind == "plugin" else ""
            yield Finding("plugin", message, remedy, is_problem=False)
    verbs = {words[0] for _, words in inventory.notebook.commands()}
    is_fetched = inventory.notebook.packed or {"sync", "install"} & verbs
    if inventory.plugins and inventory.pins and not is_fetched:
        message = f"No cell fetches the plugins that {LOCK_NAME} pins."
        yield Finding("file", message, "Add `%dsh sync` at the top.", is_problem=False)


def _own_components(inventory: Inventory) -> Iterator[Finding]:
    for index, active in inventory.components:
        if active.origin.kind == "user":
            yield Finding(
                "plugin",
                f"{active.name}, which {cell_name(index)} uses, is set up for you alone, "
                f"in {active.origin.id}.",
                "Move it into the project, or into a plugin.",
            )


def _files(inventory: Inventory) -> Iterator[Finding]:
    own = [chain.recording.path for chain in inventory.chains if not inventory.notebook.packed]
    own += (
        [inventory.project / LOCK_NAME]
        if inventory.plugins and not inventory.notebook.packed
        else []
    )
    own += [
        active.origin.root for _, active in inventory.components if active.origin.kind == "project"
    ]
    for path in own:
        if path.exists() and (why := why_absent(path, inventory.project)):
            remedy = f"Share it, or send what `{CommandLine('pack')}` writes."
            yield Finding("file", f"{shown_path(path, inventory)} {why}.", remedy)
    for file in inventory.files:
        if why := why_absent(file.path, inventory.project):
            use = f"{cell_name(file.cell)} {'reads' if file.is_read else 'names'}"
            remedy = "Put it in the project, where git tracks it."
            yield Finding(
                "file",
                f"{shown_path(file.path, inventory)}, which {use}, {why}.",
                remedy if file.is_read else "That is fine if the notebook makes it.",
                file.is_read,
            )


def _approvals(inventory: Inventory) -> Iterator[Finding]:
    lines = (words for _, words in inventory.notebook.commands() if words[0] == "allow")
    allowed = {rule.partition("(")[0] for words in lines for rule in words[1:]}
    allowed |= {"Write"} if "Edit" in allowed else set()
    calls = (call for _, take in inventory.takes for call in take.calls)
    used = {call.tool for call in calls if not call.is_denied}
    if asked := [tool for tool in _NEED_APPROVAL if tool in used - allowed]:
        yield Finding(
            "permission",
            f"Its reader will be asked to approve the agent's {listed(asked)} calls.",
            f"nbconvert cannot ask, so it needs `%dsh allow {' '.join(asked)}` in a cell.",
            is_problem=False,
        )
