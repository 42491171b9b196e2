"""The base class of all settings, and the settings of the log."""

from traitlets import CaselessStrEnum, TraitError, Unicode
from traitlets.config import Config, Configurable

from .errors import DshError, NotFoundError

_REMEDY = "Fix it in jupyter_dsh_config."


class Settings(Configurable):
    """Settings that refuse a misspelt name, where traitlets would only warn.

    A misspelt deny rule or limit would otherwise have no effect.
    """

    def __init__(self, config: Config | None = None, **traits: object) -> None:
        kind, known = type(self).__name__, self.trait_names(config=True)
        for name in config.get(kind, ()) if config else ():
            if name not in known:
                raise NotFoundError(f"setting of {kind}", name, known, _REMEDY)
        try:
            super().__init__(config=config, **traits)
        except TraitError as error:
            raise DshError(str(error), _REMEDY) from error


class LogSettings(Settings):
    level = CaselessStrEnum(
        ("off", "error", "warning", "info", "debug"),
        default_value="off",
        help="Turns the log on: `error`, `warning`, `info` or `debug`. Secrets in it are masked.",
    ).tag(config=True)
    file = Unicode(
        help="The file that the log is added to. Empty means the stderr of the server, kernel or "
        "command."
    ).tag(config=True)
