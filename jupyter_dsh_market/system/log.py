"""The package's log. It is silent until `LogSettings` turns it on, and it never holds a secret.

A module logs with `logging.getLogger(__name__)`. Records do not reach the root logger, because in
a kernel that one belongs to the user and prints into their cells.
"""

import logging
import os
import sys
from pathlib import Path

FORMAT = "%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"

_logger = logging.getLogger("jupyter_dsh_market")


class _MaskingHandler(logging.Handler):
    """Masks each record in place. It is the first handler, so all others get the masked record."""

    output: logging.Handler | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if not self.output and len(_logger.handlers) == 1 and not _logger.propagate:
            return
        from .secrets import redact_url

        try:
            text = logging.Formatter().format(record)
        except Exception as error:  # arguments that do not fit the message, or cannot be printed
            text = f"{record.msg} [{type(error).__name__} while formatting this record]"
        record.msg = record.message = redact_url(text)
        record.args = record.exc_info = record.exc_text = record.stack_info = None
        if self.output:
            self.output.handle(record)


_masking = _MaskingHandler()
_logger.handlers.insert(0, _masking)
_logger.propagate = False


def start_log(level: str, file: Path | None) -> None:
    """Write records of `level` and above to `file`, or else to the process's own stderr."""
    output: logging.Handler
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(file, os.O_CREAT | os.O_APPEND | os.O_WRONLY, 0o600))
        output = logging.FileHandler(file, encoding="utf-8")
    else:
        output = logging.StreamHandler(sys.__stderr__)
    output.setFormatter(logging.Formatter(FORMAT))
    stop_log()
    _masking.output = output
    _logger.setLevel(level)


def stop_log() -> None:
    output, _masking.output = _masking.output, None
    if output:
        output.close()
        _logger.setLevel(logging.NOTSET)
