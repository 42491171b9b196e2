"""Saves a conversation's work as a skill, on `/save-skill` or through the `SaveSkill` tool.

The model is told what to write and where, and uses Write, so each file is reviewed like any edit.
"""

import ast
import asyncio
from collections.abc import Iterator, Sequence
from pathlib import Path

from ....errors import DshError
from ....remedies import CommandLine
from ....system.files import read_file
from ...context.passages import tagged
from ...permissions.targets import real, target
from ...types.extension import ExtensionContext, Passage
from ...types.tool import Call, Result, Tool

COMMAND = "save-skill"
GUIDE_KEY = "saving-a-skill"
_GUIDE = """Save what this conversation did as a skill, so that it can be done again on other data.
Unless the user gave a name, choose a short one in kebab-case that no skill has yet.
Use the Write tool to make these files in {skills}/NAME/, in this order:

1. scripts/NAME_WITH_UNDERSCORES.py: the code that worked, as functions that take the data and the
choices as arguments. Leave out failed attempts, secrets and this machine's paths. If no code ran,
leave out the script.
2. evals/evals.json: a first test case, in this shape:
{{"skill_name": "NAME", "evals": [{{"id": 1, "prompt": "What a user would ask, without naming the \
skill", "setup": "Python that makes a small, invented input", "expected_output": "The result", \
"assertions": ["A statement about the result that can be checked", {{"type": "output_contains", \
"pattern": "a regular expression for the right number"}}]}}]}}
The test starts in an empty folder and kernel. Put none of the user's real data in it.
3. SKILL.md: YAML frontmatter with `name` and `description` (what it does, and when to use it), and
then the steps. Keep the user's corrections and the pitfalls that you met. Say how to load the
script, as ${{CLAUDE_SKILL_DIR}}/scripts/FILE.py.

The skill is validated after each write. Fix whatever is reported."""


async def _begin(call: Call) -> Result:
    return Result("The instructions follow.")


SAVE_SKILL = Tool(
    "SaveSkill",
    "Get the instructions for saving this conversation's work as a skill of the project. Call it "
    "when the user asks to save, keep or turn the work into a skill.",
    {"type": "object", "properties": {}},
    _begin,
    effect="none",
)


async def after_call(call: Call[ExtensionContext], result: Result) -> Sequence[Passage]:
    """Return the instructions after `SaveSkill`, and the faults after a write to the skill."""
    ctx = call.ctx
    if call.tool.name == SAVE_SKILL.name and not result.is_error:
        return [guide(ctx)]
    if result.is_error or not call.tool.edits_file:
        return ()
    skills, path = real(_skills_folder(ctx)), real(target(call))
    if skills not in path.parent.parents or all(each.key != GUIDE_KEY for each in ctx.passages()):
        return ()
    folder = skills / path.relative_to(skills).parts[0]
    if not (folder / "SKILL.md").exists():
        return ()
    if faults := await asyncio.to_thread(lambda: list(_faults(folder))):
        ctx.notice(f"The skill {folder.name} is not valid yet. {faults[0]}", "warning")
        return [Passage("validation", tagged("validation", "Fix these:", *faults))]
    command = CommandLine("eval --allow Python", folder.name)
    ctx.notice(f"The skill {folder.name} is valid. To see whether it helps, run `{command}`.")
    return [Passage("validation", tagged("validation", f"{folder.name} is valid."))]


def _skills_folder(ctx: ExtensionContext) -> Path:
    return ctx.loadout.project / ".dsh" / "skills"


def guide(ctx: ExtensionContext) -> Passage:
    text = _GUIDE.format(skills=_skills_folder(ctx).as_posix())
    return Passage("skill", tagged("instructions", text), GUIDE_KEY)


def _faults(folder: Path) -> Iterator[str]:
    """Yield what `validate` finds, and what is wrong with the scripts and the test cases."""
    from ....formats.authoring.lint import lint
    from ....formats.evals.suite import read_suite

    yield from map(str, lint(folder)[1])
    for script in sorted(folder.glob("scripts/*.py")):
        try:
            ast.parse(read_file(script))
        except (SyntaxError, ValueError, OSError) as error:
            yield f"scripts/{script.name}: {error}"
    try:
        suite = read_suite([folder])
    except DshError as error:
        yield error.cause
        return
    yield from (f"The test case {name}: {reason}" for name, reason in suite.skipped.items())
    if not (suite.cases or suite.skipped):
        yield "evals/evals.json has no test case."
