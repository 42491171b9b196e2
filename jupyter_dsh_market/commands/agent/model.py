"""The command `model`, which shows, tests or chooses the model, and takes its key."""

from dataclasses import replace
from time import monotonic

from ...agent.main_thread import MainThread
from ...agent.models import keys
from ...agent.models.choice import ModelChoice
from ...agent.models.connections import connect
from ...agent.models.request import ModelRequest
from ...agent.runtime.fenced.choice import choose_calling
from ...agent.settings import CALLS, EFFORTS, AgentSettings
from ...agent.types.events import Usage
from ...agent.types.frontend import Form
from ...agent.types.messages import Input
from ...display.report import Block, Report, Table, Text
from ...errors import DshError
from ...system.files import preferences
from ...system.secrets import redact_url
from ..context import CommandContext
from ..parser.spec import Argument, command

TEST_SECONDS = 60
"""A test gives up after this much silence. A local server may first have to load the model."""


@command(
    "model",
    Argument("name", "Such as deepseek:deepseek-flash or ollama:qwen3.", "optional"),
    Argument("--base-url", "An OpenAI-compatible endpoint.", metavar="URL"),
    Argument("--effort", "Set how much the model reasons.", choices=EFFORTS),
    Argument("--calls", "Set how the model calls Python.", choices=CALLS),
    Argument("--ask-key", "Ask for the model's key in a box that hides it.", "flag"),
    Argument("--forget-key", "Forget the key that you typed for the model.", "flag"),
    Argument("--test", "Send the model one short request, and change nothing.", "flag"),
    Argument(
        "--save", "Keep the choice and key for later kernels. A terminal always does.", "flag"
    ),
)
def model(
    context: CommandContext,
    name: str = "",
    base_url: str = "",
    effort: str = "",
    calls: str = "",
    ask_key: bool = False,
    forget_key: bool = False,
    test: bool = False,
    save: bool = False,
) -> Report:
    """Show or choose the model: `provider:name`, or a name at an OpenAI-compatible endpoint."""
    session = context.session
    if effort and context.surface == "terminal" and not test:
        raise DshError("--effort lasts for one kernel.", "To keep it, set AgentSettings.effort.")
    if calls and context.surface == "terminal":
        raise DshError("--calls lasts for one kernel.", "To keep it, set AgentSettings.calls.")
    if redact_url(base_url) != base_url:
        raise DshError("The base URL contains a secret.", "Take it out, and set DSH_API_KEY.")
    if test and (save or forget_key):
        raise DshError("--test changes nothing, so it cannot go with --save or --forget-key.")
    choice = session.find_model(name, base_url) if name or base_url else session.model
    key = _ask_for_key(context, choice) if ask_key else ""
    if test:
        return _test(context, replace(choice, trial_key=key), effort)
    save = save or context.surface == "terminal"
    if forget_key:
        keys.forget_key(choice.key_owner)
    if save:  # The key may have been typed earlier, without `--save`.
        key = key or keys.typed_keys().get(choice.key_owner, "")
    if key:
        keys.keep_key(choice.key_owner, key, save=save)
    blocks: list[Block] = []
    if name or base_url:
        choice = session.use_model(name, base_url)
        if save:
            with preferences().edit() as saved:
                saved.update(model=choice.name, base_url=choice.base_url)
            blocks.append(
                Text("Saved. DSH_MODEL and a project's settings still come first.", "muted")
            )
    session.settings.effort = effort or session.settings.effort
    session.settings.calls = calls or session.settings.calls
    calling = MainThread(session.frontend).serve(choose_calling(choice, session.settings))
    data = {
        "model": choice.name,
        "base_url": redact_url(choice.base_url),
        "effort": session.settings.effort,
        "origin": choice.origin,
        "key": choice.key_state,
        "calls": str(calling),
    }
    labels = ["Model", "Endpoint", "Effort", "Chosen by", "Key", "Calls"]
    rows = [row for row in zip(labels, data.values(), strict=True) if all(row)]
    typed = {"key_is_typed": choice.key_owner in keys.typed_keys()}
    return Report(data | typed, [Table((), rows), *blocks])


def _ask_for_key(context: CommandContext, choice: ModelChoice) -> str:
    field = {"type": "string", "title": "Key", "writeOnly": True}
    schema = {"type": "object", "properties": {"key": field}, "required": ["key"]}
    answers = context.ask(Form(f"The key for {choice.key_owner}", "", schema)) or {}
    if key := keys.clean_key(answers.get("key", "")):
        return key
    variable = choice.key_variable or "the provider's variable"
    raise DshError("No key was typed.", f"Where nobody can type one, set {variable}.")


def _test(context: CommandContext, choice: ModelChoice, effort: str) -> Report:
    """Send one request as a turn would, but with no retries and nothing of the user's in it."""
    session = context.session
    settings = AgentSettings(config=context.market.config, retries=0, timeout=TEST_SECONDS)
    request = ModelRequest("Do as the message says.", (), [Input(prompt="Say OK.")], effort)

    def count(usage: Usage) -> None:
        session.spent[choice.name] += usage

    async def send(_: object) -> float:
        client = await connect(choice, settings)
        started = monotonic()
        await client.reply(request, settings, lambda event: None, count)
        return monotonic() - started

    context.progress(f"Asking {choice.name}")
    seconds = session.perform(send)
    answered = Text(f"{choice.name} answered in {seconds:.1f} s.", "success")
    return Report({"model": choice.name, "seconds": seconds}, [answered])
