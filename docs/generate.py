"""Writes commands.md from the grammar and settings.md from the traits: `python docs/generate.py`.

Each page keeps whatever comes before its marker.
"""

from pathlib import Path

from jupyter_dsh_market.commands.parser import grammar
from jupyter_dsh_market.commands.parser.help import by_area, description
from jupyter_dsh_market.config import SETTINGS, settings_class

MARKER = "<!-- The rest is written by docs/generate.py. -->\n"
ONLY = {"kernel": " Only in a notebook.", "terminal": " Only in a terminal.", "": ""}


def table(columns, rows):
    lines = [columns, ["---"] * len(columns), *rows]
    cells = ([" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def commands():
    for heading, members in by_area().items():
        yield f"## {heading}"
        for command in members:
            yield f"### `{grammar.usage(command)}`"
            yield description(command) + ONLY[command.only]
            if rows := [(f"`{grammar.label(each)}`", each.help) for each in command.arguments]:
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
    """Each page's path, and the text that it should hold."""
    for name, sections in (("commands.md", commands), ("settings.md", settings)):
        path = Path(__file__).with_name(name)
        opening = path.read_text(encoding="utf-8").partition(MARKER)[0]
        yield path, "\n".join([opening + MARKER, "\n\n".join(sections()), ""])


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8")
