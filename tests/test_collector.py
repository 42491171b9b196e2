import gc
import weakref

from tests.support.internals.system import collector_paused


class Loop:
    def __init__(self):
        self.own = self


def test_garbage_made_during_a_pause_is_still_collected():
    with collector_paused():
        gone = weakref.ref(Loop())
    gc.collect()
    assert (gone(), gc.isenabled()) == (None, True)


def test_what_the_user_froze_stays_frozen():
    gc.freeze()
    try:
        with collector_paused():
            pass
        assert gc.get_freeze_count() > 10_000
    finally:
        gc.unfreeze()
