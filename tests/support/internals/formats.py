"""The internal names that tests take from the formats layer."""

from jupyter_dsh_market.formats.authoring.lint import lint
from jupyter_dsh_market.formats.components.folders import read_folder, read_skills
from jupyter_dsh_market.formats.components.hooks import EVENTS, matcher_finds, read_hooks
from jupyter_dsh_market.formats.components.lsp import read_language_servers
from jupyter_dsh_market.formats.components.mcp import read_servers
from jupyter_dsh_market.formats.plugins.agent_plugins_v1 import SCHEMAS
from jupyter_dsh_market.formats.plugins.catalog import read_catalog
from jupyter_dsh_market.formats.plugins.plugin import read_plugin
from jupyter_dsh_market.formats.records import (
    Catalog,
    Components,
    Dependency,
    Hook,
    LspServer,
    McpServer,
    Option,
    Remote,
    Rule,
    Skill,
    without_defaults,
)
from jupyter_dsh_market.formats.templates.placeholders import expand, names
from jupyter_dsh_market.formats.templates.shell_quoting import (
    join_words,
    quote_after,
    quote_for_powershell,
    split_words,
)
from jupyter_dsh_market.formats.templates.substitution import Substitution, inline_commands
from jupyter_dsh_market.formats.text.frontmatter import parse_frontmatter
from jupyter_dsh_market.formats.text.gitignore import ignores_in, is_ignored
from jupyter_dsh_market.formats.text.globs import (
    check_pattern,
    compile_glob,
    expand_braces,
    matcher,
)
from jupyter_dsh_market.formats.text.markdown import read_body, read_document
from jupyter_dsh_market.formats.text.paths import confine
from jupyter_dsh_market.formats.validation import validator
