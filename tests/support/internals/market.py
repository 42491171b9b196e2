"""The internal names that tests take from the market layer."""

from jupyter_dsh_market.market.active import Active, Loadout, Origin
from jupyter_dsh_market.market.arrival import Entry, read_ahead
from jupyter_dsh_market.market.checkouts import STARTER_ROOT
from jupyter_dsh_market.market.digests import Files
from jupyter_dsh_market.market.identity import same_repository
from jupyter_dsh_market.market.jobs import CancelledError
from jupyter_dsh_market.market.loadout import resolve
from jupyter_dsh_market.market.local.origins import project_settings
from jupyter_dsh_market.market.locations import locate
from jupyter_dsh_market.market.policy import Policy
from jupyter_dsh_market.market.ranking import Document, Query, build_segment, rank
from jupyter_dsh_market.market.settings import MarketSettings
