import subprocess
import sys

import pytest

from tests.support.remotes import guard

HOLD = """
from jupyter_dsh_market import Market

with Market().leased_loadout():
    print(flush=True)
    input()
"""


@pytest.fixture
def script(market, tools):
    market.install("guard", project=True, trust=True)
    return market.origins()[0].root / "guard.sh"


def move_on(market, tools):
    """Update twice, since gc keeps the pin before the current one for a rollback."""
    for name in ("./new.sh", "./newer.sh"):
        tools.change("guard", guard(name))
        market.update(project=True, trust=True)


def test_gc_spares_a_leased_checkout_until_the_lease_ends(market, tools, script, store):
    with market.leased_loadout():
        move_on(market, tools)
        assert (market.gc().checkouts, script.exists()) == (0, True)
    assert list((store / "leases").iterdir()) == []
    assert (market.gc().checkouts, script.exists()) == (1, False)


def test_a_lease_holds_across_processes_and_ends_with_a_kill(market, tools, script, store):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD], **pipes) as holder:
        holder.stdout.readline()
        move_on(market, tools)
        assert market.gc().checkouts == 0
        holder.kill()
    assert market.gc().checkouts == 1
    assert list((store / "leases").iterdir()) == []


def test_a_store_that_cannot_take_a_lease_still_gives_the_loadout(market, tools, script, store):
    (store / "leases").write_text("")
    with market.leased_loadout() as loadout:
        assert loadout.hooks
