"""Settings for the model and for the length of a turn."""

from traitlets import Dict, Enum, Float, Int, List, Unicode

from ..settings import Settings

EFFORTS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")
CALLS = ("auto", "tools", "fenced")


class AgentSettings(Settings):
    model = Unicode(
        help="The model, as `provider:name`, or its name at `base_url`. `DSH_MODEL` overrides it."
    ).tag(config=True)
    base_url = Unicode(
        help="An OpenAI-compatible endpoint, which gets `DSH_API_KEY` and no other key."
    ).tag(config=True)
    deepseek_model = Unicode(
        "deepseek-flash", help="The model when none is chosen and `DEEPSEEK_API_KEY` is set."
    ).tag(config=True)
    provider_urls = Dict(
        Unicode(), help="Provider to the URL of a proxy for it, which gets that provider's key."
    ).tag(config=True)
    model_aliases = Dict(
        Unicode(),
        help="The models that plugins mean by `sonnet`, `opus` and so on. "
        "One that is not listed means the session's model.",
    ).tag(config=True)
    effort = Enum(
        ("", *EFFORTS), default_value="", help="How hard the model reasons. Empty is its default."
    ).tag(config=True)
    calls = Enum(
        CALLS,
        default_value="auto",
        help="Whether the model calls Python with a tool call or a fenced block. With `auto`, a "
        "model of up to 3 billion parameters, or on a server with no tool calls, writes blocks.",
    ).tag(config=True)
    context_window = Int(
        0, min=0, help="In tokens. With 0 it is the model's own, or 128,000 if that is unknown."
    ).tag(config=True)
    max_requests = Int(
        100, min=1, help="Model requests after which a turn stops, its subagents' included."
    ).tag(config=True)
    max_cost = Float(
        5.0, min=0, help="US dollars after which a turn stops, where the model's price is known."
    ).tag(config=True)
    retries = Int(5, min=0, help="Tries again after a rate limit, an outage or a cut reply.").tag(
        config=True
    )
    timeout = Float(300.0, min=1, help="Seconds of silence before a request is given up.").tag(
        config=True
    )
    bash_variables = List(
        Unicode(),
        help="Environment variables that Bash is given although they hold secrets, such as "
        "`GH_TOKEN`. Their values stay masked in its output.",
    ).tag(config=True)
