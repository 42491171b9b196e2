"""The `source` commands manage the marketplaces and folders that plugins come from."""

from collections.abc import Sequence

from ...display.report import Block, Report, Table, Text
from ...errors import DshError
from ...market.results import SourceView
from ...phrases import counted
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..wording import diagnostic_lines, inline_command, short_commit, source_ids, still_pinned

_ID = Argument("id", "The source.", complete=source_ids)
_REF = Argument("--ref", "A branch, a tag or a full commit.", metavar="R")


@command("source add", Argument("src", "A git URL, owner/repo or a folder."), _REF)
def add(context: CommandContext, src: str, ref: str = "") -> Report:
    """Add a source: a git URL, owner/repo on GitHub, or a folder, which is read in place."""
    source = context.market.add_source(src, ref, progress=context.progress)
    verb = "Added" if source.changed else "You already have"
    listing = inline_command(f"list --source {source.id}")
    blocks = [
        Text(f"{verb} {source.id}: {_summary(source)}.", "success"),
        *diagnostic_lines(source.diagnostics),
        Text(f"{listing} shows them, and {inline_command('search WORDS')} finds one.", "muted"),
    ]
    return Report(source.to_json(), blocks)


@command("source list")
def list_sources(context: CommandContext) -> Report:
    """List the sources, with how many plugins each offers."""
    sources = context.market.sources()
    rows = [
        (one.id, str(one.plugins), str(one.installed or ""), _ref_and_commit(one), one.url)
        for one in sources
    ]
    blocks: list[Block] = [Table(("Source", "Plugins", "Installed", "At", "From"), rows)]
    if not sources:
        blocks = [Text(f"There are no sources. Add one with {inline_command('source add SRC')}.")]
    blocks += [each for source in sources for each in diagnostic_lines(source.diagnostics)]
    blocks += diagnostic_lines(context.market.faults([source.id for source in sources]))
    return Report([source.to_json() for source in sources], blocks + _updates(sources))


@command(
    "source refresh",
    Argument("id", "The sources to refresh. The default is all.", "any", complete=source_ids),
)
def refresh(context: CommandContext, id: list[str]) -> Report:
    """Fetch the latest catalogs of sources. Installed plugins stay at their pins."""
    sources = context.market.refresh(*id, progress=context.progress)
    rows = [(one.id, _result(one), one.error or _summary(one)) for one in sources]
    blocks = [Table((), rows), *_updates(sources)]
    failed = any(source.error for source in sources)
    return Report([source.to_json() for source in sources], blocks, failed)


@command("source edit", _ID, Argument("--url", "The new URL or folder.", metavar="SRC"), _REF)
def edit(context: CommandContext, id: str, url: str | None, ref: str | None) -> Report:
    """Point a source at another URL or ref. Its installs stay at their pins."""
    if url is None and ref is None:
        raise DshError("There is nothing to change.", "Give --url SRC or --ref R.")
    source = context.market.edit_source(id, url=url, ref=ref, progress=context.progress)
    summary = Text(f"{source.id} now comes from {source.url}: {_summary(source)}.", "success")
    return Report(source.to_json(), [summary, *_updates([source])])


@command("source remove", _ID)
def remove(context: CommandContext, id: str) -> Report:
    """Remove a source and uninstall its plugins. A folder's files are left alone."""
    plugins = context.market.remove_source(id)
    left = [one for one in context.market.installed() if one.rpartition("@")[2] == id]
    gone = [one for one in plugins if one not in left]
    also = f", and uninstalled {', '.join(gone)}" if gone else ""
    blocks = [Text(f"Removed {id}{also}.", "success"), *still_pinned(left)]
    return Report({"id": id, "uninstalled": plugins}, blocks)


def _ref_and_commit(source: SourceView) -> str:
    if source.kind != "git":
        return "live" if source.kind == "folder" else ""
    named = source.ref and source.ref != source.commit
    return f"{source.ref} {short_commit(source.commit)}" if named else short_commit(source.commit)


def _summary(source: SourceView) -> str:
    place = {"git": f" at {_ref_and_commit(source)}", "folder": ", read live", "bundled": ""}
    return counted(source.plugins, "plugin") + place[source.kind]


def _result(source: SourceView) -> Text:
    if source.error:
        return Text("failed", "error")
    return Text("refreshed", "success") if source.changed else Text("unchanged", "muted")


def _updates(sources: Sequence[SourceView]) -> list[Block]:
    waiting = sum(source.updates for source in sources)
    text = f"{counted(waiting, 'update')} on offer: see {inline_command('update --dry-run')}."
    return [Text(text, "warning")] if waiting else []
