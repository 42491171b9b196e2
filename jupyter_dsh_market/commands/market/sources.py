"""`source add`, `list`, `refresh`, `edit` and `remove`."""

from collections.abc import Sequence

from ...display.report import Block, Report, Table, Text
from ...errors import DshError
from ...market.results import SourceView
from ..parser.context import Context
from ..parser.spec import Argument, Command
from .wording import counted, faults, short, source_ids, still_pinned, typed


def add(context: Context, src: str, ref: str = "") -> Report:
    """Add a source: a git URL, owner/repo on GitHub, or a folder, which is read in place."""
    source = context.market.add_source(src, ref, progress=context.progress)
    verb = "Added" if source.changed else "You already have"
    listing = typed(context, f"list --source {source.id}")
    blocks = [
        Text(f"{verb} {source.id}: {_offering(source)}.", "success"),
        *faults(source.diagnostics),
        Text(f"{listing} shows them, and {typed(context, 'search WORDS')} finds one.", "muted"),
    ]
    return Report(source.to_json(), blocks)


def list_sources(context: Context) -> Report:
    """List the sources, with how many plugins each offers."""
    sources = context.market.sources()
    rows = [
        (one.id, str(one.plugins), str(one.installed or ""), _position(one), one.url)
        for one in sources
    ]
    blocks: list[Block] = [Table(("Source", "Plugins", "Installed", "At", "From"), rows)]
    if not sources:
        blocks = [Text(f"There are no sources. Add one with {typed(context, 'source add SRC')}.")]
    blocks += [fault for source in sources for fault in faults(source.diagnostics)]
    blocks += faults(context.market.faults([source.id for source in sources]))
    return Report([source.to_json() for source in sources], blocks + _updates(context, sources))


def refresh(context: Context, id: list[str]) -> Report:
    """Fetch what sources now offer. What is installed stays at its pin."""
    sources = context.market.refresh(*id, progress=context.progress)
    rows = [(one.id, _result(one), one.error or _offering(one)) for one in sources]
    blocks = [Table((), rows), *_updates(context, sources)]
    failed = any(source.error for source in sources)
    return Report([source.to_json() for source in sources], blocks, failed)


def edit(context: Context, id: str, url: str | None, ref: str | None) -> Report:
    """Point a source at another URL or ref. Its installs stay at their pins."""
    if url is None and ref is None:
        raise DshError("There is nothing to change.", "Give --url SRC or --ref R.")
    source = context.market.edit_source(id, url=url, ref=ref, progress=context.progress)
    summary = Text(f"{source.id} now comes from {source.url}: {_offering(source)}.", "success")
    return Report(source.to_json(), [summary, *_updates(context, [source])])


def remove(context: Context, id: str) -> Report:
    """Remove a source and uninstall its plugins. A folder's files are left alone."""
    plugins = context.market.remove_source(id)
    left = [one for one in context.market.installed() if one.rpartition("@")[2] == id]
    gone = [one for one in plugins if one not in left]
    also = f", and uninstalled {', '.join(gone)}" if gone else ""
    blocks = [Text(f"Removed {id}{also}.", "success"), *still_pinned(context, left)]
    return Report({"id": id, "uninstalled": plugins}, blocks)


def _position(source: SourceView) -> str:
    if source.kind != "git":
        return "live" if source.kind == "folder" else ""
    named = source.ref and source.ref != source.commit
    return f"{source.ref} {short(source.commit)}" if named else short(source.commit)


def _offering(source: SourceView) -> str:
    place = {"git": f" at {_position(source)}", "folder": ", read live", "bundled": ""}
    return counted(source.plugins, "plugin") + place[source.kind]


def _result(source: SourceView) -> Text:
    if source.error:
        return Text("failed", "error")
    return Text("refreshed", "success") if source.changed else Text("unchanged", "muted")


def _updates(context: Context, sources: Sequence[SourceView]) -> list[Block]:
    waiting = sum(source.updates for source in sources)
    text = f"{counted(waiting, 'update')} on offer: see {typed(context, 'update --dry-run')}."
    return [Text(text, "warning")] if waiting else []


_ID = Argument("id", "The source.", complete=source_ids)
_REF = Argument("--ref", "A branch, a tag or a full commit.", metavar="R")

COMMANDS = (
    Command("source add", add, (Argument("src", "A git URL, owner/repo or a folder."), _REF)),
    Command("source list", list_sources),
    Command(
        "source refresh",
        refresh,
        (Argument("id", "The sources. By default, all.", "any", complete=source_ids),),
    ),
    Command("source edit", edit, (_ID, Argument("--url", "Its new place.", metavar="SRC"), _REF)),
    Command("source remove", remove, (_ID,)),
)
