"""`validate` and `new`: for people who write plugins."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ...config import typed_path
from ...display.report import Block, Code, Report, Text
from ...formats.authoring.scaffold import PARTS, create_plugin
from ...formats.templates.shell_quoting import join_words
from ..parser.context import Context
from ..parser.spec import Argument, Command
from .wording import counted, faults, typed


def validate(context: Context, path: str = ".", strict: bool = False) -> Report:
    """Check a marketplace, plugin or skill, and fail if it has errors.

    Nothing in it is run, and remote entries are not fetched.
    """
    from ...formats.authoring.lint import lint

    catalog, found = lint(typed_path(path))
    errors = sum(fault.severity == "error" for fault in found)
    failed = bool(found if strict else errors)
    counts = {"plugin": len(catalog.plugins), "error": errors, "warning": len(found) - errors}
    summary = ", ".join(counted(number, noun) for noun, number in counts.items())
    diagnostics = [asdict(fault) for fault in found]
    data = {
        "name": catalog.name,
        "valid": not failed,
        "plugins": [plugin.name for plugin in catalog.plugins],
        "diagnostics": diagnostics,
    }
    verdict = Text(f"{catalog.name}: {summary}.", "error" if failed else "success")
    return Report(data, [*faults(diagnostics), verdict], failed)


def new(context: Context, name: str, add: Sequence[str] = ()) -> Report:
    """Make a plugin with one skill, in a new folder that is ready to install and to publish."""
    folder = typed_path(name)
    files = create_plugin(folder, add)
    place = join_words([name if Path(name).is_absolute() or name[0] in "~." else f"./{name}"])
    blocks: list[Block] = [
        Text(f"Made {folder}:", "success"),
        Code("\n".join(files)),
        Text(f"Try it with {typed(context, f'install {place}')}; your edits then apply at once."),
    ]
    return Report({"name": folder.name, "path": str(folder), "files": files}, blocks)


COMMANDS = (
    Command(
        "validate",
        validate,
        (
            Argument("path", "Its folder, or its manifest. By default, this folder.", "optional"),
            Argument("--strict", "Fail on warnings too.", "flag"),
        ),
    ),
    Command(
        "new",
        new,
        (
            Argument("name", "Its name, which is also its folder's."),
            Argument("--add", "Add an example of this too.", "repeated", choices=tuple(PARTS)),
        ),
    ),
)
