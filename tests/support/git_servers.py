"""Private git servers on loopback: git's own programs, behind TLS with a login or behind SSH."""

import asyncio
import shlex
import ssl
import threading
from contextlib import contextmanager

import asyncssh
import trustme

from .remotes import Server
from .repositories import git


def configure_git(key, value):
    """Set one of the user's own git settings, in the test's home."""
    git(".", "config", "--global", key, str(value))


def tls_for_loopback(authority_file):
    """Return a server's TLS context for 127.0.0.1, and save the certificate of its issuer."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(authority_file)
    return context


@contextmanager
def https_server(root, login, home):
    """Serve the repositories under `root`, and make the user's git trust the certificate."""
    configure_git("http.sslCAInfo", home / "authority.pem")
    with Server(root, tls_for_loopback(home / "authority.pem")) as server:
        server.login = login
        yield server.url


@contextmanager
def ssh_server(home):
    """Serve repositories to the holder of `home/key`, and list the host in `home/known_hosts`."""
    host_key, user_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    user_key.write_private_key(home / "key")
    (home / "key").chmod(0o600)
    # ssh finds its files through the password database and not $HOME, so each one is named here.
    options = {
        "IdentityFile": f'"{home / "key"}"',
        "UserKnownHostsFile": f'"{home / "known_hosts"}"',
        "IdentitiesOnly": "yes",
    }
    words = ["ssh", "-F", "none", *(f"-o{name}={value}" for name, value in options.items())]
    configure_git("core.sshCommand", shlex.join(words))

    async def listen():
        allowed = asyncssh.import_authorized_keys(user_key.export_public_key().decode())
        keys = {"server_host_keys": [host_key], "authorized_client_keys": allowed}
        return await asyncssh.listen(
            "127.0.0.1", 0, process_factory=_upload_pack, encoding=None, config=None, **keys
        )

    async def close():
        server.close()
        await server.wait_closed()

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server = asyncio.run_coroutine_threadsafe(listen(), loop).result()
    port = server.get_port()
    (home / "known_hosts").write_text(f"[127.0.0.1]:{port} {host_key.export_public_key().decode()}")
    try:
        yield f"ssh://git@127.0.0.1:{port}"
    finally:
        asyncio.run_coroutine_threadsafe(close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _upload_pack(session):
    _, repository = shlex.split(session.command)
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec("git", "upload-pack", repository, **pipes)

    async def forward_requests():
        while data := await session.stdin.read(65536):
            process.stdin.write(data)
        process.stdin.close()

    requests = asyncio.create_task(forward_requests())
    while data := await process.stdout.read(65536):
        session.stdout.write(data)
    requests.cancel()
    session.exit(await process.wait())
