"""Works out which model a session uses, and where that choice was made."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ...errors import DshError, NotFoundError
from ...market.api import Market
from ...market.loadout.from_folders import project_settings
from ...remedies import CommandLine
from ...system.colab import colab_secret, in_colab
from ...system.files import preferences
from ...system.secrets import redact_url
from ..settings import AgentSettings
from .keys import typed_keys

KEY_VARIABLES = {
    "deepseek": "DEEPSEEK_API_KEY",
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "ollama": "OLLAMA_API_KEY",
    "huggingface": "HF_TOKEN",
    "xai": "XAI_API_KEY",
}
OLLAMA_URL = "http://localhost:11434/v1"


def _key_named(variable: str) -> str:
    return os.environ.get(variable, "").strip() or colab_secret(variable)


def _place_for_keys() -> str:
    if in_colab():
        return "Colab's secrets (the key icon), with notebook access"
    return "the environment that starts Jupyter"


def how_to_choose() -> str:
    """Return the remedy for an error about a missing or invalid model."""
    model = CommandLine("model")
    return f"""Type one of these, with your own key in {_place_for_keys()}:
  {model} deepseek:deepseek-flash         (DEEPSEEK_API_KEY)
  {model} openai:NAME                     (OPENAI_API_KEY)
  {model} anthropic:NAME                  (ANTHROPIC_API_KEY)
  {model} ollama:NAME                     (no key)
  {model} NAME --base-url https://HOST/v1 (DSH_API_KEY, if it needs one)
To type the key instead, add --ask-key. In JupyterLab, the sidebar's Notebook page does all this."""


@dataclass(frozen=True)
class ModelChoice:
    """A model and its endpoint. `origin` tells the user where they were chosen."""

    name: str
    """This is `provider:name` or, with a base URL, the endpoint's own name for the model."""
    base_url: str = ""
    origin: str = field(default="", compare=False)
    trial_key: str = field(default="", compare=False, repr=False)
    """A key that is being tested, and has not been kept."""

    def __post_init__(self) -> None:
        if not self.base_url:
            if not all(self.name.partition(":")):
                raise DshError(
                    f"The model {self.name!r} names no provider.",
                    how_to_choose(),
                )
        elif not self.base_url.startswith(("http://", "https://")):
            shown = redact_url(f"://{self.base_url}").removeprefix("://")  # It may have no scheme.
            raise DshError(f"The base URL {shown!r} does not start with http:// or https://.")
        elif not self.name:
            raise DshError(
                "A base URL is set, but no model to ask for there.",
                f"Set DSH_MODEL, or type: {CommandLine('model NAME')}",
            )

    @property
    def provider(self) -> str:
        return "" if self.base_url else self.name.partition(":")[0]

    @property
    def key_variable(self) -> str:
        """The variable that holds the key, or empty if only the model library knows it."""
        return "DSH_API_KEY" if self.base_url else KEY_VARIABLES.get(self.provider, "")

    @property
    def key_owner(self) -> str:
        """The provider or base URL to which a typed key belongs. It is sent nowhere else."""
        return self.base_url.rstrip("/") or self.provider

    @property
    def key(self) -> str:
        """The key that the user typed, or else the one in the environment or Colab's secrets.

        If `DSH_BASE_URL` is set, `DSH_API_KEY` is sent to no other host.
        """
        if typed := self.trial_key or typed_keys().get(self.key_owner):
            return typed
        owner = os.environ.get("DSH_BASE_URL")
        if self.base_url and owner and urlsplit(owner)[:2] != urlsplit(self.base_url)[:2]:
            return ""
        return _key_named(self.key_variable) if self.key_variable else ""

    @property
    def key_state(self) -> str:
        """Describe for the user whether the key is set, without showing it."""
        if self.key_owner in typed_keys():
            return f"The key that you typed for {self.key_owner}"
        if not self.key_variable:
            return f"Read from the usual variable of {self.provider}"
        if not self.key and os.environ.get(self.key_variable, "").strip():
            return f"{self.key_variable} is withheld: it belongs to DSH_BASE_URL"
        if self.key and not os.environ.get(self.key_variable, "").strip():
            return f"{self.key_variable} is one of Colab's secrets"
        return f"{self.key_variable} is {'set' if self.key else 'not set'}"

    def check_provider(self) -> None:
        if self.provider and self.provider not in KEY_VARIABLES:
            from pydantic_ai.providers import infer_provider_class

            try:
                with suppress(ImportError):  # The user can still install its library.
                    infer_provider_class(self.provider)
            except ValueError:
                raise NotFoundError(
                    "provider", self.provider, KEY_VARIABLES, how_to_choose()
                ) from None

    def check_key(self) -> None:
        if self.provider in KEY_VARIABLES.keys() - {"ollama"} and not self.key:
            raise DshError(
                f"{self.name} needs a key, and {self.key_variable} is not set.",
                f"Set {self.key_variable} in {_place_for_keys()}, "
                f"or type the key after: {CommandLine(f'model {self.name} --ask-key')}",
            )


def name_model(name: str, endpoint: str, origin: str) -> ModelChoice:
    """Choose `name` at its provider if it starts with one, and otherwise at `endpoint`."""
    provider, colon, _ = name.partition(":")
    # Other providers' names, such as `mistral`, also start the names of Ollama's models.
    is_provider = colon and provider in (*KEY_VARIABLES, "azure", "bedrock", "openrouter")
    return ModelChoice(name, "" if is_provider else endpoint, origin)


def configured_endpoint(market: Market, settings: AgentSettings) -> str:
    return next((url for name, url, _ in _configured_choices(market, settings) if name or url), "")


def configured_model(market: Market, settings: AgentSettings) -> ModelChoice:
    """Return the model from the first place that sets one. Raises `DshError` if none does."""
    for name, base_url, origin in _configured_choices(market, settings):
        if name or base_url:
            return ModelChoice(name, base_url, origin)
    raise DshError("No model is chosen.", how_to_choose())


def _saved_choice() -> tuple[str, str]:
    saved = preferences().read()
    match saved.get("model", ""), saved.get("base_url", ""):
        case str(name), str(base_url):
            return name, base_url
    raise DshError(f"The model in {preferences().path} is not text.", "Fix that file.")


def _configured_choices(market: Market, settings: AgentSettings) -> Iterator[tuple[str, str, str]]:
    """Yield the name, base URL and description of each place that can choose a model.

    The place with the highest priority comes first. A name is never paired with another's URL.
    """
    yield os.environ.get("DSH_MODEL", ""), os.environ.get("DSH_BASE_URL", ""), "the environment"
    project = project_settings(market)
    yield project.get("model", ""), project.get("base_url", ""), "the project's settings"
    yield *_saved_choice(), "your saved choice"
    yield settings.model, settings.base_url, "jupyter_dsh_config"
    if _key_named("DEEPSEEK_API_KEY"):
        yield f"deepseek:{settings.deepseek_model}", "", "the default for DEEPSEEK_API_KEY"
