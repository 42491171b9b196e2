"""`validate` and `new` are the commands for people who write plugins."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ...config import typed_path
from ...display.report import Block, Code, Report, Text
from ...formats.authoring.scaffold import PARTS, create_plugin
from ...formats.templates.shell_quoting import join_words
from ...phrases import counted
from ..context import CommandContext
from ..parser.spec import Argument, command
from ..wording import diagnostic_lines, inline_command


@command(
    "validate",
    Argument("path", "The folder or manifest to check. The default is this folder.", "optional"),
    Argument("--strict", "Fail on warnings too.", "flag"),
)
def validate(context: CommandContext, path: str = ".", strict: bool = False) -> Report:
    """Check a marketplace, plugin or skill, and fail if it has errors.

    Nothing in it is run, and remote entries are not fetched.
    """
    from ...formats.authoring.lint import lint

    catalog, found = lint(typed_path(path))
    errors = sum(each.severity == "error" for each in found)
    failed = bool(found if strict else errors)
    counts = {"plugin": len(catalog.plugins), "error": errors, "warning": len(found) - errors}
    summary = ", ".join(counted(number, noun) for noun, number in counts.items())
    diagnostics = [asdict(each) for each in found]
    data = {
        "name": catalog.name,
        "valid": not failed,
        "plugins": [plugin.name for plugin in catalog.plugins],
        "diagnostics": diagnostics,
    }
    conclusion = Text(f"{catalog.name}: {summary}.", "error" if failed else "success")
    return Report(data, [*diagnostic_lines(diagnostics), conclusion], failed)


@command(
    "new",
    Argument("name", "The name of the plugin and of its folder."),
    Argument("--add", "Also add an example of this component.", "repeated", choices=tuple(PARTS)),
)
def new(context: CommandContext, name: str, add: Sequence[str] = ()) -> Report:
    """Make a plugin with one skill, in a new folder that is ready to install and to publish."""
    folder = typed_path(name)
    files = create_plugin(folder, add)
    place = join_words([name if Path(name).is_absolute() or name[0] in "~." else f"./{name}"])
    blocks: list[Block] = [
        Text(f"Made {folder}:", "success"),
        Code("\n".join(files)),
        Text(f"Try it with {inline_command(f'install {place}')}; your edits then apply at once."),
    ]
    return Report({"name": folder.name, "path": str(folder), "files": files}, blocks)
