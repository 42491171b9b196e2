"""Reports what the market is doing inside a server (as an extension) or a kernel (by import)."""

import sys
import threading

from jupyter_server.base.handlers import APIHandler
from tornado import web

store_reads = 0


def count_store_reads(event, arguments):
    global store_reads
    if event in ("open", "os.listdir", "os.scandir") and ".dsh" in str(arguments[0]):
        store_reads += 1


sys.addaudithook(count_store_reads)


def activity():
    threads = [thread.name for thread in threading.enumerate() if thread.name.startswith("dsh")]
    return {"threads": threads, "reads": store_reads}


class ActivityHandler(APIHandler):
    @web.authenticated
    def get(self):
        self.finish(activity())


def _load_jupyter_server_extension(app):
    app.web_app.add_handlers(".*", [("/activity", ActivityHandler)])
