"""The internal names that tests take from the market layer."""

from jupyter_dsh_market.market.fetch.checkouts import STARTER_ROOT
from jupyter_dsh_market.market.loadout.build import resolve
from jupyter_dsh_market.market.loadout.from_folders import project_settings
from jupyter_dsh_market.market.loadout.loadout import Active, Loadout, Origin
from jupyter_dsh_market.market.settings import MarketSettings
from jupyter_dsh_market.market.store.content_hash import Files
from jupyter_dsh_market.market.store.jobs import CancelledError
from jupyter_dsh_market.market.store.policy import Policy
from jupyter_dsh_market.market.store.records import Pin
from jupyter_dsh_market.market.store.same_plugin import same_repository
from jupyter_dsh_market.market.store.urls import locate
from jupyter_dsh_market.search import Document, Query, build_segment, rank
