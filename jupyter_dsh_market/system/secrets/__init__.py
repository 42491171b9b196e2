"""The secret filter, which text passes on its way to the model, a cell, a recording or the log.

- `names` says which names mark a value as a credential.
- `patterns` and `token_formats` recognise credentials in source code and text.
- `known` collects the credentials in the environment and in the user's variables.
- `spellings` gives the forms in which those are masked, and `index` holds whole columns of them.
- `masking` replaces both kinds with a mask, and `streams` does so for text that comes in pieces.
- `write_back` keeps a mask from being saved in the place of the secret that it hid.
"""

from .known import (
    child_environment,
    index_secrets,
    learn_secrets,
    masking_many,
    passed_variables,
    register_secret,
    secret_values,
    watch_variables,
)
from .masking import (
    map_strings,
    redact,
    redact_code,
    redact_configured,
    redact_json,
    redact_url,
    well_formed,
)
from .names import MASK, is_secret_name, looks_random, name_kind
from .spellings import SHORTEST_SECRET
from .streams import StreamFilter, without_private_keys
from .write_back import refuse_masks, restore_secrets

__all__ = [
    "MASK",
    "SHORTEST_SECRET",
    "StreamFilter",
    "child_environment",
    "index_secrets",
    "is_secret_name",
    "learn_secrets",
    "looks_random",
    "map_strings",
    "masking_many",
    "name_kind",
    "passed_variables",
    "redact",
    "redact_code",
    "redact_configured",
    "redact_json",
    "redact_url",
    "refuse_masks",
    "register_secret",
    "restore_secrets",
    "secret_values",
    "watch_variables",
    "well_formed",
    "without_private_keys",
]
