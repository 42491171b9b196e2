"""`source directory` shows the well-known marketplaces, and adds them when it is asked to."""

import shlex
from collections.abc import Sequence

from ...display.report import Block, Report, Table, Text
from ...errors import DshError
from ...market.catalog.directory import Marketplace
from ...phrases import counted
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..wording import inline_command


@command(
    "source directory",
    Argument("words", "Show only the marketplaces that match these words.", "any"),
    Argument("--add", "Add every marketplace that is shown.", "flag"),
)
def directory(context: CommandContext, words: list[str], add: bool) -> Report:
    """List well-known marketplaces that you have not added. Only --add fetches them."""
    found = context.market.directory(" ".join(words))
    if not found:
        return Report([], [Text("No marketplace in the directory is left that matches.")])
    if add:
        return _add_all(context, found)
    return Report([one.to_json() for one in found], marketplace_blocks(found, words))


def marketplace_blocks(found: Sequence[Marketplace], words: Sequence[str]) -> list[Block]:
    """Return a table of marketplaces, and the commands that add one or all of them."""
    table = Table(("Marketplace", "Description"), [(one.src, one.description) for one in found])
    adding = f"Add one with {inline_command(f'source add {found[0].src}')}"
    if len(found) > 1:
        everything = shlex.join(["source", "directory", *words, "--add"])
        adding += f", or all {len(found)} with {inline_command(everything)}"
    return [table, Text(f"{adding}.", "muted")]


def _add_all(context: CommandContext, found: Sequence[Marketplace]) -> Report:
    """Add each marketplace. One that cannot be fetched does not stop the others."""
    added, blocks = [], list[Block]()
    for one in found:
        try:
            source = context.market.add_source(one.src, progress=context.progress)
        except DshError as error:
            blocks.append(Text(f"{one.src} was not added. {error}", "error"))
        else:
            added.append(source.to_json())
            plugins = counted(source.plugins, "plugin")
            blocks.append(Text(f"Added {one.src} as {source.id}: {plugins}.", "success"))
    return Report(added, blocks, failed=len(added) < len(found))
