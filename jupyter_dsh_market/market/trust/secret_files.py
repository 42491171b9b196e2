"""Decides which files hold secrets, and keeps a live folder's components from loading them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...formats.records import Components, Diagnostic

_SECRET = re.compile(
    r"""(?:^|/)(?:
        \.env(?:rc|[.*_-](?!example$|sample$|template$|dist$)[^/]*)? | [^/]+\.env
        | [._]netrc | \.pgpass | \.my\.cnf | \.npmrc | \.pypirc | \.git-credentials | \.htpasswd
        | \.renviron | \.databrickscfg | \.s3cfg | \.boto | \.vault-token | \.\w+_history
        | \.?mcp\.json | \.claude\.json | kaggle\.json | tokens?\.json | auth\.json
        | jupyter_(?:dsh|server|notebook)_config\.(?:py|json) | jupyter_cookie_secret
        | id_(?:rsa|dsa|ecdsa|ed25519)[^/.]* | \.?(?:secret|credentials?)
        | [^/]*(?:secrets?|credentials?|creds|passwords?|api[-_]?keys?)
            (?:[._-](?:local|prod|dev))?\.(?:json|ya?ml|toml|ini|cfg|conf|txt|csv|py|r|sh|env)
        | (?:[^/]*[._-]|\.)?(?:token|passwd|password|pwd|api[-_]?key)(?:\.(?:txt|ya?ml|pickle))?
        | (?:[^/]*[._-])?(?:tokens|keys?)\.txt | [^/]*accesskeys\.csv
        | profiles\.ya?ml | connections\.toml | \.?odbc\.ini | \.?pg_service\.conf
        | (?:client_secret|service[-_]?account)[^/]*\.json
        | [^/]+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate)
        | \.git/config | huggingface/(?:stored_)?tokens?
    )$
    | (?:^|/)(?:
        \.ssh | \.aws | \.azure | \.gnupg | \.kube | \.docker | \.snowflake | \.?secrets
        | \.config/(?:gh|gcloud|rclone) | jupyter/runtime
    )(?:/|$)""",
    re.VERBOSE | re.IGNORECASE,
)
_CHECKPOINT = re.compile(r"-checkpoint(?=(?:\.\w+)?$)|(?:~|\.bak|\.orig|\.old)$")
_TEXT = (".md", ".mdc", ".markdown", ".txt")
_KINDS = ("skills", "commands", "agents", "rules")


def is_secret(path: str) -> bool:
    """Whether a file of this POSIX name, or Jupyter's or an editor's copy of it, holds secrets."""
    return bool(_SECRET.search(_CHECKPOINT.sub("", path)))


def without_strays(
    components: Components, root: Path, boundary: Path
) -> tuple[Components, tuple[Diagnostic, ...]]:
    """Drop the components whose file is secret, is not text, or lies outside `boundary`.

    Their text reaches the model without approval, and a live folder lies among the user's files.
    """
    paths = {each.path for kind in _KINDS for each in getattr(components, kind)}
    top = boundary.resolve()
    strays = {path for path in (*paths, *components.prompt_files) if _is_stray(root / path, top)}
    kept: dict[str, Any] = {
        kind: tuple(each for each in getattr(components, kind) if each.path not in strays)
        for kind in _KINDS
    }
    if strays.intersection(components.prompt_files):
        kept |= {"system_prompt": "", "prompt_files": ()}
    message = "It is not loaded, because it is, or links to, a secret file or one that is not text."
    remedy = "Put the text in a Markdown file of its own."
    faults = tuple(Diagnostic(path, message, remedy) for path in sorted(strays))
    return replace(components, **kept), faults


def _is_stray(path: Path, top: Path) -> bool:
    real = path.resolve()
    if not real.is_relative_to(top) or real.suffix.lower() not in _TEXT:
        return True
    inside = real.relative_to(top)
    # A plugin, or a folder of commands, may well be named `secrets`.
    is_component = real.name.lower() == "skill.md" or not set(_KINDS).isdisjoint(inside.parts)
    if is_component and real.suffix.lower() != ".txt":
        return False
    return ".git" in inside.parts or is_secret(inside.as_posix())
