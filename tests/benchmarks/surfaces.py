"""The same market operations through each of our surfaces and each peer. They give text."""

import json
from urllib.parse import quote
from urllib.request import Request, urlopen

from .harness import SCRIPTS, output
from .peers import FOUND


class Commands:
    def add(self, url):
        return self.say("source", "add", url)

    def remove(self, id):
        return self.say("source", "remove", id)

    def list(self):
        return self.say("list", "--json")

    def search(self, words):
        return self.say("search", *words.split())

    def install(self, *ids):
        return self.say("install", *ids)

    def switch(self, id, on):
        return self.say("enable" if on else "disable", id)


class Magic(Commands):
    def __init__(self, kernel):
        self.kernel = kernel

    def say(self, *words):
        return self.kernel.run(f"%dsh {' '.join(words)}")


class Terminal(Commands):
    program = (SCRIPTS / "jupyter-dsh",)
    listing = ("list", "--json")

    def __init__(self, home):
        self.home = home

    def say(self, *words):
        return output(self.home, *self.program, *words)

    def list(self):
        return self.say(*self.listing)


class Rest:
    def __init__(self, server):
        self.server = server

    def say(self, method, path, **body):
        headers = {"Authorization": f"token {self.server.token}"}
        data = json.dumps(body).encode() if body else None
        request = Request(f"{self.server.url}dsh/api/{path}", data, headers, method=method)
        with urlopen(request) as response:
            return response.read().decode()

    def add(self, url):
        return self.say("POST", "sources", url=url)

    def remove(self, id):
        return self.say("DELETE", f"sources/{id}")

    def list(self):
        return self.say("GET", "plugins")

    def search(self, words):
        return self.say("GET", f"search?limit=20&query={quote(words)}")

    def install(self, *ids):
        return self.say("POST", "installs", plugins=ids)

    def switch(self, id, on):
        return self.say("PATCH", f"installs/{id}", enabled=on)


class Peer(Terminal):
    """Given a clone, as a folder. It installs one plugin a process."""

    listing = ("list", "--available", "--json")

    def add(self, folder):
        return self.say("marketplace", "add", folder)

    def install(self, *ids):
        return "".join(self.say(self.installing, id) for id in ids)


class Claude(Peer):
    program = (FOUND["Claude Code"], "plugin")
    installing = "install"


class Codex(Peer):
    program = (FOUND["Codex"], "plugin")
    installing = "add"
