"""Writes commands.md from the command table, and settings.md from the settings classes.

Run it as `python docs/generate.py`. Each page keeps whatever comes before its marker.
"""

from pathlib import Path

from jupyter_dsh_market.commands.parser.table import AREAS, commands_in
from jupyter_dsh_market.config import SETTINGS, settings_class

MARKER = "<!-- The rest is written by docs/generate.py. -->\n"
ONLY = {"kernel": " Only in a notebook.", "terminal": " Only in a terminal.", "": ""}


def table(columns, rows):
    lines = [columns, ["---"] * len(columns), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def commands():
    for heading in AREAS:
        yield f"## {heading}"
        for command in commands_in(heading):
            yield f"### `{command.usage}`"
            yield command.description + ONLY[command.only]
            if rows := [(f"`{each.label}`", each.help) for each in command.arguments]:
                yield table(["Argument", "Meaning"], rows)


def settings():
    for kind in map(settings_class, SETTINGS):
        defaults = kind()
        traits = kind.class_traits(config=True).items()
        rows = [
            (f"`{name}`", f"`{getattr(defaults, name)!r}`", trait.help) for name, trait in traits
        ]
        yield f"## {kind.__name__}"
        yield table(["Setting", "Default", "Meaning"], rows)


def pages():
    """Yield each page's path, with the text that it should hold."""
    for name, sections in (("commands.md", commands), ("settings.md", settings)):
        path = Path(__file__).with_name(name)
        opening = path.read_text(encoding="utf-8").partition(MARKER)[0]
        yield path, "\n".join([opening + MARKER, "\n\n".join(sections()), ""])


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8")
