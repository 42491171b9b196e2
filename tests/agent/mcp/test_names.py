import re

from hypothesis import given
from hypothesis import strategies as st

from tests.support.internals.agent import aliases, tool_names

part = st.one_of(st.text("ab_. é", min_size=1, max_size=4), st.text("ab", min_size=30, max_size=70))
tools = st.lists(st.one_of(st.tuples(part, part), st.tuples(part, part, part)), unique=True)


@given(tools, st.sampled_from(["mcp", ""]), st.sampled_from(["__", "_", "-"]))
def test_names_fit_providers_are_unique_and_do_not_depend_on_order(found, prefix, delimiter):
    names = tool_names(found, prefix, delimiter)

    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)
    assert len(set(names)) == len(found)
    assert tool_names(found[::-1], prefix, delimiter) == names[::-1]


def test_a_plain_name_is_kept_when_another_would_share_it():
    plain, dotted = tool_names([("db", "run_sql"), ("db", "run.sql")], "mcp", "__")

    assert plain == "mcp__db__run_sql"
    assert re.fullmatch("mcp__db__run_sql_[0-9a-f]{8}", dotted)


def test_a_long_name_keeps_its_tool_and_is_known_to_rules_in_full():
    parts = ("customer-relationship-management", "google calendar of the team", "list_events")

    assert re.fullmatch(r"mcp__customer.*__list_events_\w{8}", tool_names([parts], "mcp", "__")[0])
    assert aliases(parts) == (
        "mcp__customer-relationship-management__google_calendar_of_the_team__list_events",
        "mcp__plugin_customer-relationship-management_google_calendar_of_the_team__list_events",
    )
