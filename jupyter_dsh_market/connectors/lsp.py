"""Talks to one language server through pygls. Lines and characters count from 1, as in editors."""

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.io_ import run_async
from pygls.lsp.client import LanguageClient
from pygls.uris import to_fs_path

from ..errors import DshError
from ..formats.records import LspServer
from ..system.files import scratch_file
from ..system.processes import spawn

REQUEST_SECONDS = 30
FIRST_CHECK_SECONDS = 20
"""A server reads the project before it checks its first file."""
CHECK_SECONDS = 5
LOG_TAIL = 1000

_CAPABILITIES = types.ClientCapabilities(
    text_document=types.TextDocumentClientCapabilities(
        synchronization=types.TextDocumentSyncClientCapabilities(did_save=True),
        publish_diagnostics=types.PublishDiagnosticsClientCapabilities(version_support=True),
        hover=types.HoverClientCapabilities(content_format=[types.MarkupKind.Markdown]),
        definition=types.DefinitionClientCapabilities(),
        references=types.ReferenceClientCapabilities(),
    ),
    workspace=types.WorkspaceClientCapabilities(configuration=True),
)

# pygls logs each message and each notification that we ignore, which would land in the user's cell.
logging.getLogger("pygls").setLevel(logging.CRITICAL)
Position = tuple[Path, int, int]


@dataclass(frozen=True)
class _Document:
    text: str
    version: int
    checked: asyncio.Event


def path_of(uri: str) -> Path:
    return Path(to_fs_path(uri) or uri)


class Connection:
    """A running language server. It is told of changes to each file that it has been shown."""

    def __init__(
        self, server: LspServer, process: asyncio.subprocess.Process, log: IO[bytes]
    ) -> None:
        assert process.stdin
        assert process.stdout
        self.server = server
        self._process = process
        self._log = log
        self._documents: dict[Path, _Document] = {}
        self._diagnostics: dict[Path, Sequence[types.Diagnostic]] = {}
        self._unread: set[Path] = set()
        self._timeout = FIRST_CHECK_SECONDS
        client = LanguageClient("jupyter-dsh-market", "1")
        handlers = {
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: lambda params: self._receive(params),
            types.WORKSPACE_CONFIGURATION: lambda params: self._configuration(params),
            types.CLIENT_REGISTER_CAPABILITY: lambda params: None,
            types.WINDOW_WORK_DONE_PROGRESS_CREATE: lambda params: None,
        }
        for method, handler in handlers.items():  # pygls sets attributes on them, so no methods
            client.feature(method)(handler)
        self._protocol = client.protocol
        self._protocol.set_writer(process.stdin)
        self._reader = asyncio.create_task(
            run_async(threading.Event(), process.stdout, self._protocol)
        )

    @property
    def alive(self) -> bool:
        return self._process.returncode is None and not self._reader.done()

    async def initialize(self, folder: Path) -> None:
        params = types.InitializeParams(
            capabilities=_CAPABILITIES,
            process_id=os.getpid(),
            root_uri=folder.as_uri(),
            workspace_folders=[types.WorkspaceFolder(folder.as_uri(), folder.name)],
            initialization_options=self.server.initialization_options,
        )
        await self.request(types.INITIALIZE, params, self.server.startup_timeout or REQUEST_SECONDS)
        self._protocol.notify(types.INITIALIZED, types.InitializedParams())
        self._protocol.notify(
            types.WORKSPACE_DID_CHANGE_CONFIGURATION,
            types.DidChangeConfigurationParams(self.server.settings or {}),
        )

    async def shut_down(self) -> None:
        with suppress(DshError):  # it is killed next in any case
            await self.request(types.SHUTDOWN, None, timeout=1)
            self._protocol.notify(types.EXIT)

    async def request(self, method: str, params: Any, timeout: float = REQUEST_SECONDS) -> Any:
        answer = self._protocol.send_request_async(method, params)
        if not await self._wait(answer, timeout):
            raise DshError(f"{self.server.command} did not answer {method} in {timeout:g} s.")
        try:
            return answer.result()
        except JsonRpcException as error:
            raise DshError(f"{self.server.command} refused {method}: {error}") from error

    def show(self, path: Path, language: str) -> None:
        """Open `path`, and send whatever has changed in the files opened before."""
        for known in list(self._documents):
            self._refresh(known)
        if path not in self._documents:
            text = read_source(path)
            self._documents[path] = _Document(text, 1, asyncio.Event())
            item = types.TextDocumentItem(path.as_uri(), language, 1, text)
            self._protocol.notify(
                types.TEXT_DOCUMENT_DID_OPEN, types.DidOpenTextDocumentParams(item)
            )

    async def check(self, path: Path) -> bool:
        """Wait for a shown file's diagnostics, and return whether they came.

        Some servers send nothing if the diagnostics have not changed.
        """
        checked = asyncio.create_task(self._documents[path].checked.wait())
        timeout, self._timeout = self._timeout, CHECK_SECONDS
        came = await self._wait(checked, timeout)
        if came and self._diagnostics[path]:
            self._unread.add(path)
        return came

    def take_diagnostics(self) -> dict[Path, Sequence[types.Diagnostic]]:
        """Return the diagnostics of each shown file that have changed since the last call."""
        paths, self._unread = self._unread & self._documents.keys(), set()
        return {path: self._diagnostics[path] for path in sorted(paths)}

    def _refresh(self, path: Path) -> None:
        uri, before = path.as_uri(), self._documents[path]
        identifier = types.TextDocumentIdentifier(uri)
        if not path.is_file():
            del self._documents[path]
            self._protocol.notify(
                types.TEXT_DOCUMENT_DID_CLOSE, types.DidCloseTextDocumentParams(identifier)
            )
        elif (text := read_source(path)) != before.text:
            document = self._documents[path] = _Document(text, before.version + 1, asyncio.Event())
            change = types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(document.version, uri),
                [types.TextDocumentContentChangeWholeDocument(text)],
            )
            self._protocol.notify(types.TEXT_DOCUMENT_DID_CHANGE, change)
            self._protocol.notify(
                types.TEXT_DOCUMENT_DID_SAVE, types.DidSaveTextDocumentParams(identifier)
            )

    def _receive(self, params: types.PublishDiagnosticsParams) -> None:
        path = path_of(params.uri)
        document = self._documents.get(path)
        if document is None or params.version not in (None, document.version):
            return
        found = [each for each in params.diagnostics if (each.severity or 1) <= 2]
        if found != self._diagnostics.get(path, []):
            self._unread.add(path)
        self._diagnostics[path] = found
        document.checked.set()

    def _configuration(self, params: types.ConfigurationParams) -> list[Any]:
        return [_section(self.server.settings, item.section or "") for item in params.items]

    async def _wait(self, future: asyncio.Future[Any], timeout: float) -> bool:
        """Return whether `future` finished in time. Raises DshError if the server exits."""
        try:
            done, _ = await asyncio.wait(
                [future, self._reader], timeout=timeout, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            future.cancel()
        if done == {self._reader}:
            self._log.seek(max(0, os.fstat(self._log.fileno()).st_size - LOG_TAIL))
            tail = self._log.read().decode("utf-8", "replace").strip()
            raise DshError(f"{self.server.command} exited. {tail}".strip())
        return future in done


@asynccontextmanager
async def connect(
    server: LspServer, folder: Path, environment: Mapping[str, str]
) -> AsyncIterator[Connection]:
    """Start `server`, whose placeholders are already filled, with `folder` as its workspace."""
    with scratch_file() as log:
        argv = [server.command, *server.args]
        async with spawn(argv, cwd=folder, env=environment, stderr=log) as process:
            connection = Connection(server, process, log)
            await connection.initialize(folder)
            yield connection
            await connection.shut_down()


def read_source(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")


def _section(settings: Any, name: str) -> Any:
    """Look up a setting such as `python.analysis`, whether it is nested or one dotted key."""
    if not name or not isinstance(settings, Mapping):
        return None if name else settings
    if name in settings:
        return settings[name]
    first, _, rest = name.partition(".")
    return _section(settings.get(first), rest)


async def definitions(
    connection: Connection, path: Path, line: int, character: int
) -> list[Position]:
    params = types.DefinitionParams(**_at(path, line, character))
    return _positions(await connection.request(types.TEXT_DOCUMENT_DEFINITION, params))


async def references(
    connection: Connection, path: Path, line: int, character: int
) -> list[Position]:
    context = types.ReferenceContext(include_declaration=True)
    params = types.ReferenceParams(context=context, **_at(path, line, character))
    return _positions(await connection.request(types.TEXT_DOCUMENT_REFERENCES, params))


async def hover(connection: Connection, path: Path, line: int, character: int) -> str:
    params = types.HoverParams(**_at(path, line, character))
    answer = await connection.request(types.TEXT_DOCUMENT_HOVER, params)
    contents = answer.contents if answer else []
    parts = contents if isinstance(contents, list | tuple) else [contents]
    return "\n".join(part if isinstance(part, str) else part.value for part in parts)


def _at(path: Path, line: int, character: int) -> dict[str, Any]:
    lines = read_source(path).split("\n")
    if line > len(lines):
        raise DshError(f"{path.name} has no line {line}.")
    units = len(lines[line - 1][: character - 1].encode("utf-16-le")) // 2  # as the protocol counts
    return {
        "text_document": types.TextDocumentIdentifier(path.as_uri()),
        "position": types.Position(line - 1, units),
    }


def _positions(answer: Any) -> list[Position]:
    places = []
    for each in answer if isinstance(answer, list | tuple) else filter(None, [answer]):
        is_link = isinstance(each, types.LocationLink)
        start = (each.target_selection_range if is_link else each.range).start
        path = path_of(each.target_uri if is_link else each.uri)
        places.append((path, start.line + 1, start.character + 1))
    return sorted(places)
