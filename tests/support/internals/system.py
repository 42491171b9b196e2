"""The internal names that tests take from the system layer."""

from jupyter_dsh_market.config import find_project, store_root
from jupyter_dsh_market.errors import ForbiddenError
from jupyter_dsh_market.system.files import preferences
from jupyter_dsh_market.system.secrets import (
    MASK,
    StreamFilter,
    child_environment,
    masking_many,
    redact,
    redact_code,
    redact_json,
    redact_url,
    restore_secrets,
)
