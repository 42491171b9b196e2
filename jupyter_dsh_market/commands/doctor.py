"""`doctor` checks the installation and says how to fix what is wrong."""

import os
import platform
import shlex
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from ..agent.models.connections import connect
from ..api.operations import pip_requirement
from ..config import SETTINGS, config_paths, settings_class, store_root
from ..connectors.event_loop import wait_for
from ..display.report import Report, Table, Text, Tone
from ..errors import DshError
from ..market.fetch.git import git_version
from ..market.needs.missing import missing_labels
from ..remedies import CommandLine
from ..system.libraries import unmet_requirements
from ..system.secrets import redact_url
from .context import CommandContext
from .market.needs import MOST_SKILLS
from .parser.spec import Argument, command

_MARKS: dict[str, tuple[str, Tone]] = {
    "ok": ("✓", "success"),
    "warning": ("!", "warning"),
    "error": ("✗", "error"),
}


@dataclass(frozen=True)
class Finding:
    """The result of one check."""

    detail: str
    remedy: str = ""
    status: Literal["ok", "warning", "error"] = "ok"


@command("doctor", Argument("--online", "Also send the model one short request.", "flag"))
def doctor(context: CommandContext, online: bool) -> Report:
    """Check the settings, model, connection, git, libraries, store, kernel, extension and skills.

    Each problem comes with a way to fix it. The model's server is sent no key and no prompt
    without --online.
    """
    checks: dict[str, Callable[[], Finding]] = {
        "settings": partial(_settings, context),
        "model": partial(_model, context),
        "key": partial(_key, context),
        "connection": partial(_answer if online else _connection, context),
        "git": lambda: Finding(f"git {git_version()}"),
        "libraries": _libraries,
        "store": partial(_store, context),
        "kernel": partial(_kernel, context),
        "extension": _extension,
        "skills": partial(_skills, context),
    }
    findings = {name: _run_check(check) for name, check in checks.items()}
    rows = [
        (Text(*_MARKS[each.status]), name, "\n".join(filter(None, (each.detail, each.remedy))))
        for name, each in findings.items()
    ]
    data = [{"check": name, **asdict(each)} for name, each in findings.items()]
    failed = any(each.status == "error" for each in findings.values())
    return Report(data, [Table((), rows)], failed)


def _run_check(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except DshError as error:
        return Finding(error.cause, error.remedy, "error")


def _settings(context: CommandContext) -> Finding:
    for kind in map(settings_class, SETTINGS):
        kind(config=context.market.config)
    return Finding(", ".join(filter(os.path.isfile, config_paths())) or "The defaults")


def _model(context: CommandContext) -> Finding:
    choice = context.session.model
    choice.check_provider()
    place = f" at {redact_url(choice.base_url)}" if choice.base_url else ""
    return Finding(f"{choice.name}{place}, from {choice.origin}")


def _key(context: CommandContext) -> Finding:
    try:
        choice = context.session.model
        choice.check_provider()
    except DshError:
        return Finding(
            "The key was not checked, because no model is chosen.",
            "Choose a model first.",
            "warning",
        )
    choice.check_key()
    if choice.provider:  # This fails if the provider's library or key is missing.
        wait_for(connect(choice, context.session.settings))
    return Finding(choice.key_state)


def _connection(context: CommandContext) -> Finding:
    """Connect as a turn would, through any proxy. Being offline is only a warning."""
    try:
        choice = context.session.model
        choice.check_provider()
        choice.check_key()
    except DshError:
        return Finding("No connection was tried.", "Fix the model or its key first.", "warning")
    client = wait_for(connect(choice, context.session.settings))
    try:
        wait_for(client.check_connection())
    except DshError as error:
        return Finding(error.cause, error.remedy, "warning")
    return Finding(f"{redact_url(client.url)} can be reached")


def _answer(context: CommandContext) -> Finding:
    context.session.perform(lambda ctx: ctx.complete("Reply with the word OK."))
    return Finding("The model answered")


def _libraries() -> Finding:
    """Check our libraries, since installing another package can change their versions."""
    if unmet := list(unmet_requirements()):
        causes = [
            f"{name} {found} is installed, but we need {versions}."
            if found
            else f"{name} is missing."
            for name, versions, found in unmet
        ]
        wanted = [name + versions for name, versions, _ in unmet]
        install = shlex.join([sys.executable, "-m", "pip", "install", *wanted])
        raise DshError("\n".join(causes), f"Run `{install}`, then restart the kernel.")
    return Finding(f"Python {platform.python_version()}, with every library at a supported version")


def _store(context: CommandContext) -> Finding:
    root = store_root()
    nearest = next(folder for folder in (root, *root.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise DshError(
            f"{nearest} is not a folder that you can write to.",
            "Set DSH_HOME to a writable folder.",
        )
    context.market.origins()
    return Finding(str(root))


def _kernel(context: CommandContext) -> Finding:
    if context.surface == "terminal" and not _has_own_kernel():
        remedy = f"{sys.executable} -m ipykernel install --user --name dsh"
        return Finding("No kernel runs in this environment.", remedy, "warning")
    versions = [f"{name} {metadata.version(name)}" for name in ("ipykernel", "IPython")]
    return Finding(f"{' and '.join(versions)} in {sys.prefix}")


def _skills(context: CommandContext) -> Finding:
    lacking = [
        f"{name} lacks {', '.join(labels)}."
        for origin in context.market.loadout().origins
        for name, labels in missing_labels(origin.root, origin.components.skills).items()
        if labels
    ]
    if not lacking:
        return Finding("No active skill lacks a package or a program")
    listing, installing = CommandLine("needs"), CommandLine("needs SKILL --install")
    remedy = f"`{listing}` lists all that is missing, and `{installing}` adds a skill's packages."
    return Finding("\n".join(lacking[:MOST_SKILLS]), remedy, "warning")


def _has_own_kernel() -> bool:
    from jupyter_client.kernelspec import KernelSpecManager

    commands = [each["spec"]["argv"] for each in KernelSpecManager().get_all_specs().values()]
    folders = {Path(argv[0]).parent for argv in commands if argv and "python" in argv[0]}
    return bool(folders & {Path(), Path(sys.executable).parent})


def _extension() -> Finding:
    from jupyter_core.paths import jupyter_config_path, jupyter_path
    from jupyter_server.extension.config import ExtensionConfigManager

    folders = jupyter_path("labextensions", "jupyter-dsh-market")
    has_sidebar = any(Path(folder, "package.json").is_file() for folder in folders)
    if not (has_sidebar and find_spec("jupyterlab")):
        missing = "JupyterLab" if has_sidebar else "The sidebar"
        return Finding(
            f"{missing} is not installed in this environment. The magics need no sidebar.",
            f"Where JupyterLab is installed, run: pip install {shlex.quote(pip_requirement())}",
            "warning",
        )
    enabled = ExtensionConfigManager(
        read_config_path=jupyter_config_path()
    ).get_jpserver_extensions()
    if not enabled.get("jupyter_dsh_market"):
        remedy = "Run `jupyter server extension enable jupyter_dsh_market` and restart Jupyter."
        return Finding("The server extension is off, and the sidebar needs it.", remedy, "warning")
    return Finding(f"The sidebar and its server extension are on, for a Jupyter in {sys.prefix}")
