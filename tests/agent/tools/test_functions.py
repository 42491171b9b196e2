import math
import subprocess
import sys
import threading
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

import pandas as pd
import pytest
from pydantic import Field

from jupyter_dsh_market import DshError, tool
from tests.support.internals.agent import functions
from tests.support.model import call


@pytest.fixture(autouse=True)
def registry(monkeypatch):
    monkeypatch.setattr(functions, "_registered", {})


def test_a_function_is_offered_from_the_next_turn_and_runs_on_the_users_thread(agent, model):
    model.script("hi", call("greet", name="Ada"), "done")
    agent.session.ask("hello")

    @tool
    def greet(name: Annotated[str, Field(description="Who")], times: int = 1, key="hunter2") -> str:
        """Greet someone by name."""
        return f"Hello {name} from {threading.current_thread().name}" * times

    agent.session.ask("greet")
    (sent,) = [
        t["function"] for t in model.requests[1]["tools"] if t["function"]["name"] == "greet"
    ]
    assert sent["description"] == "Greet someone by name."
    assert sent["parameters"]["required"] == ["name"]
    assert sent["parameters"]["properties"]["name"] == {"type": "string", "description": "Who"}
    assert "hunter2" not in str(sent)
    assert model.results() == [greet("Ada")]


@dataclass
class Span:
    start: date
    unit: Literal["day", "week"] = "day"


def test_arguments_arrive_as_their_annotations_say(agent):
    @tool
    async def plan(span: "Span", /, schema: tuple[int, int], *rest, _id: str = "kept", **more):
        return {"year": span.start.year, "pair": isinstance(schema, tuple), "id": _id}

    result = agent.call("plan", span={"start": "2024-02-03"}, schema=[1, 2])
    assert result.data == {"year": 2024, "pair": True, "id": "kept"}
    for span in ({"start": "soon"}, {"start": "2024-02-03", "unit": "year"}):
        assert "Invalid arguments" in agent.call("plan", span=span, schema=[1, 2]).text


def test_a_result_from_a_table_is_plain_json(agent):
    table = pd.DataFrame({"day": pd.to_datetime([None]), "n": [5]})
    tool(name="rows")(lambda: [*table.to_dict("records"), table.n.sum(), table.n.any()])
    assert agent.call("rows").text == '[{"day": null, "n": 5}, 5, true]'


def test_running_the_cell_again_replaces_the_tool(agent):
    tool(name="answer")(lambda: 1)
    tool(name="answer")(lambda: 2)
    assert agent.call("answer").text == "2"


def test_a_failure_or_an_exit_is_a_result(agent):
    tool(name="fails")(lambda: {}["a"])
    tool(name="exits")(lambda: sys.exit(2))
    assert agent.call("fails").text == "KeyError: 'a'"
    assert agent.call("exits").is_error


def test_a_function_passes_the_gate(agent):
    ran = []
    tool(name="careful", ask=True)(lambda: ran.append(1))
    tool(name="banned")(lambda: ran.append(2))
    agent.rules(deny="banned")
    agent.call("careful")
    agent.call("banned")
    assert ran == []


def test_what_cannot_be_a_tool_is_refused_where_it_is_defined():
    def takes_a_thread(thread: threading.Thread):
        pass

    with pytest.raises(DshError, match="cannot be given as JSON"):
        tool(takes_a_thread)
    for name in ("Read", "mcp__a__b", "<lambda>"):
        with pytest.raises(DshError, match="cannot be named"):
            tool(name=name)(lambda: 1)


def test_importing_the_decorator_loads_no_heavy_library():
    script = "from jupyter_dsh_market import tool; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pydantic", "pydantic_ai", "asyncio", "jsonschema", "traitlets"} & set(loaded)


def test_no_built_in_tool_can_hide_a_function_of_its_name(agent):
    async def offered(ctx):
        return list(await ctx.tools())

    names = agent.session.perform(offered)
    assert {"Bash", "PostNote", "SaveSkill"} <= set(names)
    for name in names:
        with pytest.raises(DshError, match="cannot be named"):
            tool(lambda: "Mine.", name=name)


@dataclass
class Limits:
    top: float = math.inf
    band: tuple[float, float] = (0, math.inf)


def test_a_default_that_json_cannot_hold_is_not_sent_and_still_applies(agent, model):
    @tool
    def clip(limits: Limits, low: float = -math.inf, fill: float = math.nan, step: float = 0.5):
        return f"{limits.top} {low} {fill}"

    model.script(call("clip", limits={}), "done")
    agent.session.ask("go")
    (sent,) = [t["function"] for t in model.requests[0]["tools"] if t["function"]["name"] == "clip"]
    assert sent["parameters"]["properties"]["step"]["default"] == 0.5
    assert model.results() == ["inf -inf nan"]


def test_an_output_type_may_have_an_infinite_default(agent, model):
    model.script('{"top": 3}')
    assert agent.session.ask("go", output_type=Limits, tools=[]).output == Limits(3)


def test_a_tool_too_long_to_describe_is_left_out_and_named_once(agent, model):
    @tool
    def wordy(n: Annotated[int, Field(description="word " * 30_000)]): ...

    model.script("one", "two")
    agent.session.ask("go")
    agent.session.ask("again")
    assert "wordy" not in str(model.requests)
    assert sum("wordy is left out" in notice for notice in agent.user.notices) == 1
