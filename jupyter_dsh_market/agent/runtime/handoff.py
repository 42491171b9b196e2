"""Writes a memory from which a new conversation can go on."""

from ...errors import DshError
from ...formats.text.values import slug
from ..context.memory.files import Memory, MemoryFolder
from ..context.passages import one_line
from ..context.system_prompt import HAND_OFF
from .compaction import room_for_summary, transcript
from .run_context import RunContext

USER_WORDS = "## The user's own words"


async def hand_off(ctx: RunContext, name: str) -> Memory:
    """Have the model describe the conversation, and save that with the user's prompts.

    The prompts are copied and not summarised. If the memory already ends with these prompts, it is
    returned as it is, so that Run All neither asks the model nor overwrites the user's edits.
    """
    turns = (entry.turn for entry in ctx.session.conversation.entries if entry.messages)
    prompts = [turn.prompt.strip() for turn in turns if not turn.prompt.startswith("/compact")]
    if not prompts:
        raise DshError("There is no conversation to hand off.", "Run a prompt first.")
    folder = MemoryFolder(ctx.loadout.project)
    words = "\n\n".join([USER_WORDS, "\n\n---\n\n".join(prompts)])
    if (saved := folder.all().get(slug(name))) and saved.body.endswith(words):
        return saved
    conversation = transcript(ctx.messages, await room_for_summary(ctx))
    summary = await ctx.complete(f"{HAND_OFF}\n\n{conversation}")
    description = f"Where an earlier conversation left off: {one_line(prompts[0], 100)}"
    return folder.write(name, f"{summary.strip()}\n\n{words}", description)
