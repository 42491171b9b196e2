"""The settings for MCP servers."""

import re

from traitlets import Dict, Float, TraitError, Unicode, validate

from ...settings import Settings


class McpSettings(Settings):
    servers = Dict(
        help="Servers by name, as under `mcpServers` in an mcp.json. The same name in a file wins."
    ).tag(config=True)
    prefix = Unicode("mcp", help="The first part of every MCP tool's name.").tag(config=True)
    delimiter = Unicode("__", help="What joins the parts of a tool's name.").tag(config=True)
    startup_timeout = Float(
        60, min=0, help="Seconds in which a server has to start, unless it declares its own."
    ).tag(config=True)
    tool_timeout = Float(
        300,
        min=0,
        help="Seconds that a call may go without progress, unless its server declares its own.",
    ).tag(config=True)
    discovery_wait = Float(
        10,
        min=0,
        help="Seconds that a turn waits for servers whose tools are not yet known. "
        "Slower ones go on starting, and their tools join a later request.",
    ).tag(config=True)
    idle_timeout = Float(
        900, min=0, help="Seconds after its last call at which a server stops. 0 means never."
    ).tag(config=True)
    login_timeout = Float(300, min=0, help="Seconds that `mcp login` waits for the browser.").tag(
        config=True
    )
    redirect_uri = Unicode(
        help="Where a login sends the browser, in place of a loopback port of the kernel: "
        "Jupyter's public address followed by `dsh/oauth/{issuer_hash}/callback`."
    ).tag(config=True)
    client_metadata_url = Unicode(
        help="The URL of an OAuth Client ID Metadata Document that you host, "
        "for authorization servers that take one in place of registration."
    ).tag(config=True)

    @validate("prefix", "delimiter")
    def _fits_in_a_name(self, proposal: dict[str, str]) -> str:
        if not re.fullmatch(r"[A-Za-z0-9_-]{0,16}", proposal["value"]):
            raise TraitError(
                "McpSettings.prefix and .delimiter take up to 16 letters, digits, _ and -."
            )
        return proposal["value"]
