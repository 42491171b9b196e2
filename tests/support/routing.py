"""Measures routing on the skills and prompts of `routing/` in the test data.

`python -m tests.support.routing FOLDER` prints every figure, FOLDER being the test data.
The notebook prompts need each skill that `routing/notebook/skills.json` lists, copied from its
repository to `routing/notebook/skills/<its id>/SKILL.md`.

`held_out_prompts.jsonl` has more prompts for those skills, which are model-written and
model-labelled. Tune nothing on them and do not read their misses, or they stop being held out.
"""

import asyncio
import json
import os
import random
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

from jupyter_dsh_market import Market
from jupyter_dsh_market.agent.context.router import SkillRouter
from jupyter_dsh_market.agent.context.tool_search import ToolIndex
from jupyter_dsh_market.agent.extensions.skills.uninstalled import offers_for
from jupyter_dsh_market.agent.types.tool import Tool
from jupyter_dsh_market.formats.text.values import slug
from tests.support.repositories import marketplace, skill, write_tree

HELD_OUT = Path(__file__).with_name("held_out_prompts.jsonl")


@dataclass(frozen=True)
class Quality:
    """Shares of the related prompts, and then of the unrelated ones."""

    hit1: float
    hit5: float
    offered: float
    """The prompt gets a shortlist, and a right skill is among its first five."""
    silent: float
    """An unrelated prompt gets no shortlist at all."""

    def __str__(self):
        return "  ".join(f"{name} {share:.3f}" for name, share in vars(self).items())


def rows(data, name):
    return read_rows(data / "routing" / f"{name}.jsonl")


def read_rows(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def skill_name(identity):
    """Each repository is one plugin."""
    repository, _, name = identity.partition(":")
    return f"{slug(repository)}:{slug(name)}"


def write_source(data, root):
    """Write the skills as a marketplace in `root`, and return its plugins' names."""
    plugins = {}
    for row in rows(data, "skills"):
        plugin, _, name = skill_name(row["id"]).partition(":")
        text = skill(name, row["description"], row["body"])
        plugins.setdefault(plugin, {})[f"skills/{name}/SKILL.md"] = text
    write_tree(root, marketplace("routing", plugins))
    return list(plugins)


def install_skills(data, root):
    """Install every skill for the current user, and return the loadout."""
    names = write_source(data, root)
    Market().add_source(str(root))
    Market().install(*names)
    return Market().loadout()


def install_notebook_skills(data, root):
    """Install the skills of the notebook prompts, with one plugin for each repository."""
    plugins = {}
    for path in sorted((data / "routing/notebook/skills").glob("*/*/SKILL.md")):
        own = plugins.setdefault(path.parents[1].name, {})
        own[f"skills/{path.parent.name}/SKILL.md"] = path.read_bytes()
    Market().add_source(str(write_tree(root, marketplace("notebook", plugins))))
    Market().install(*plugins)
    return Market().loadout()


def notebook_prompts(found):
    """The related prompts, each with every skill that would be right, and the unrelated ones."""
    related = [
        (row["prompt"], *(one.replace("/", ":") for one in row["relevant"])) for row in found
    ]
    return [one for one in related if one[1:]], [one[0] for one in related if not one[1:]]


def prompts(data):
    """The related prompts, each with the skill it is for, and the unrelated ones."""
    related = [(row["query"], skill_name(row["relevant"][0])) for row in rows(data, "queries")]
    return related, [row["query"] for row in rows(data, "unrelated")]


def lengthened(related, unrelated, separator):
    """Each prompt followed by eight unrelated ones, picked by the prompt itself."""

    def pad(prompt):
        padding = " ".join(random.Random(prompt).sample(unrelated, 8))
        return prompt + separator + " ".join(padding.split())

    return [(pad(prompt), name) for prompt, name in related], list(map(pad, unrelated))


def split(loadout, size):
    """The skills, shuffled and dealt into loadouts of `size`."""
    names = sorted(loadout.skills)
    random.Random(0).shuffle(names)
    starts = range(0, len(names) - size + 1, size)
    hands = (sorted(names[start : start + size]) for start in starts)
    return [replace(loadout, skills={name: loadout.skills[name] for name in own}) for own in hands]


def measure(loadouts, related, unrelated):
    """Each loadout gets the prompts that are for one of its skills, and every unrelated one."""
    router, outcomes, silences = SkillRouter(), [], []
    for loadout in loadouts:
        for prompt, *names in related:
            if names[0] in loadout.skills:
                ranking = router.rank(loadout, prompt, 5)
                right = [match.name in names for match in ranking.matches]
                outcomes.append((any(right[:1]), any(right), any(right) and ranking.is_offered))
        silences += [not router.route(loadout, prompt) for prompt in unrelated]
    return Quality(*map(_share, (*zip(*outcomes, strict=True), silences)))


def tool_hit5(data):
    tools = [Tool(r["name"], r["description"], {}, None) for r in rows(data, "toole_tools")]
    index = ToolIndex(tools)
    return _share(
        [
            any(hit.key in row["relevant"] for hit in index.search(row["query"], 5))
            for row in rows(data, "toole_queries")
        ]
    )


def figures(data, loadout):
    related, unrelated = prompts(data)
    for size in (len(loadout.skills), 200, 50):
        yield f"{size} skills", measure(split(loadout, size), related, unrelated)
    for label, separator in (("pasted", "\n\n"), ("run-on", " ")):
        yield (
            f"long prompts, {label}",
            measure([loadout], *lengthened(related, unrelated, separator)),
        )
    for plugin in sorted({name.partition(":")[0] for _, name in related}):
        own = [(prompt, name) for prompt, name in related if name.startswith(f"{plugin}:")]
        yield plugin, measure([loadout], own, unrelated)
    yield "tool search", f"hit5 {tool_hit5(data):.3f}"


def notebook_figures(data, loadout):
    for label, found in (
        ("notebook", rows(data, "notebook/dev")),
        ("held-out", read_rows(HELD_OUT)),
    ):
        yield f"{label} prompts", measure([loadout], *notebook_prompts(found))
    router = SkillRouter()
    silent = _share([not router.route(loadout, prompt) for prompt in prompts(data)[1]])
    yield "authors' unrelated, notebook skills", f"silent {silent:.3f}"


def uninstalled_figures(data, root):
    """With every skill on offer and none installed, on a quarter of the related prompts."""
    market = Market()
    write_source(data, root)
    market.add_source(str(root))
    ctx = SimpleNamespace(agent_id="", loadout=market.loadout(), config=market.config)

    def told(prompt):
        return "".join(passage.text for passage in asyncio.run(offers_for(ctx, prompt)))

    related, unrelated = prompts(data)
    ids = [(prompt, name.replace(":", "@routing:")) for prompt, name in related[::4]]
    offered = _share([f"- {id}:" in told(prompt) for prompt, id in ids])
    silent = _share([not told(prompt) for prompt in unrelated])
    yield "not installed", f"offered {offered:.3f}  silent {silent:.3f}"


def _share(values):
    return sum(values) / len(values)


def _print(figures):
    for label, figure in figures:
        print(f"{label:40} {figure}")


def main(data):
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HOME=folder, DSH_HOME=f"{folder}/dsh")
        os.chdir(folder)
        _print(figures(data, install_skills(data, Path(folder, "source"))))
        os.environ["DSH_HOME"] = f"{folder}/uninstalled"
        _print(uninstalled_figures(data, Path(folder, "offered")))
        if (data / "routing/notebook/skills").is_dir():
            os.environ["DSH_HOME"] = f"{folder}/other"
            _print(notebook_figures(data, install_notebook_skills(data, Path(folder, "notebook"))))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
