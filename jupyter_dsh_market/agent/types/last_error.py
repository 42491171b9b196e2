"""Names the passage with the user's last error, and says whether a prompt may be about it."""

import re

TRACEBACK = "traceback"
"""The key of that passage."""

_ABOUT_AN_ERROR = re.compile(
    r"error|exception|traceback|\b(?:fail|fix|crash|debug|bug|broke|wrong)|报错|错误|异常|失败|修复",
    re.IGNORECASE,
)


def is_about_an_error(prompt: str) -> bool:
    return bool(_ABOUT_AN_ERROR.search(prompt))
