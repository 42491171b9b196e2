from .words import as_typed as as_typed
from .words import free_text as free_text
from .words import verbatim as verbatim
