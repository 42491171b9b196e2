"""The protocol's own reference servers, over stdio."""

from concurrent.futures import Future
from contextlib import suppress

import pytest

from jupyter_dsh_market import DshError
from tests.support.internals.agent import StepProgress
from tests.support.mcp_stdio import EVERYTHING, declare, filesystem
from tests.support.model import call


def test_a_turn_calls_tools_and_gets_their_text_images_data_and_progress(session, model):
    declare(everything=EVERYTHING)
    model.script(
        [
            call("mcp__everything__get-sum", a=2, b=40),
            call("mcp__everything__get-sum", a="two", b=40),
            call("mcp__everything__get-tiny-image"),
            call("mcp__everything__get-structured-content", location="Chicago"),
            call("mcp__everything__trigger-long-running-operation", duration=0.2, steps=2),
            call("mcp__everything__get-resource-reference", resourceType="Blob"),
        ],
        "Done.",
    )
    steps = sorted(session.ask("Try the tools.").steps, key=lambda step: step.id)
    added, invalid, image, weather, _, blob = steps

    assert "42" in added.result.text
    assert "Invalid arguments" in invalid.result.text
    assert image.result.images[0].data.startswith(b"\x89PNG")
    assert weather.result.data.keys() == {"temperature", "conditions", "humidity"}
    assert "saved as" in blob.result.text
    progress = [each for each in session.frontend.events if isinstance(each, StepProgress)]
    assert progress[0].fraction == 0.5


def test_resources_are_listed_read_and_mentioned(session, model, dsh):
    declare(everything=EVERYTHING)
    uri = "demo://resource/dynamic/text/7"
    model.script(
        [call("ListMcpResourcesTool"), call("ReadMcpResourceTool", server="everything", uri=uri)],
        "Done.",
    )
    listed, read = session.ask("Compare @everything:demo://resource/dynamic/text/3, please.").steps

    assert "Resource 3:" in model.sent(0)
    assert "demo://resource/dynamic/text/{resourceId}" in listed.result.text
    assert read.result.text.startswith("Resource 7:")
    assert session.mcp.read("everything", uri).startswith("Resource 7:")
    first = dsh("mcp", "resources", "everything").data[0]["uri"]
    assert f"@everything:{first}" in session.completions()


def test_prompts_are_slash_commands_and_replay_without_their_server(new_session, model):
    declare(everything=EVERYTHING)
    session = new_session()
    session.record("weather")
    model.script("Cold.", "Warm.", "Mild.")
    prompts = [
        "/everything:args-prompt Oslo Viken county",
        "/mcp__everything__args-prompt state=Lima city='San Isidro'",
        "Read @everything:demo://resource/dynamic/text/1",
    ]
    for prompt in prompts:
        session.ask(prompt)

    assert "Oslo, Viken county" in model.sent(0)
    assert "San Isidro, Lima" in model.sent(1)
    assert "/everything:args-prompt" in session.completions()
    with pytest.raises(DshError, match=r"needs city.\nType /everything:args-prompt city \[state\]"):
        session.ask("/everything:args-prompt")

    declare()
    colleague = new_session()
    colleague.record("weather", "replay")
    assert [colleague.ask(prompt).text for prompt in prompts] == ["Cold.", "Warm.", "Mild."]


def test_a_prompts_last_argument_takes_the_rest_as_it_was_typed(session, model):
    declare(everything=EVERYTHING)
    query = "WHERE name = 'O Neil'\n  AND \"my col\" > 1"
    model.script("Done.")
    session.ask(f"/everything:args-prompt Oslo {query}")
    assert f"Oslo, {query}" in model.sent()


def test_elicitation_is_a_form_whose_defaults_fill_what_is_left_out(session, model):
    declare(everything=EVERYTHING)
    session.frontend.answer = {"name": "Ada"}
    model.script(call("mcp__everything__trigger-elicitation-request"), "Done.")
    result = session.ask("Ask me.").steps[0].result.text

    form = session.frontend.forms[0]
    assert form.title == "The MCP server everything asks"
    assert "Ada" in result
    assert form.schema["properties"]["firstLine"]["default"] in result

    session.frontend.answer = None
    assert "declined" in str(session.mcp["everything"].trigger_elicitation_request())

    session.frontend.answer = {"open": True}
    answer = session.mcp["everything"].trigger_url_elicitation(url="https://example.invalid/pay")
    assert session.frontend.forms[-1].message.endswith("\nhttps://example.invalid/pay")
    assert "accept" in str(answer)


def test_the_filesystem_server_keeps_to_the_folder_that_it_was_given(session, tmp_path, project):
    declare(files=filesystem(tmp_path))
    files = session.mcp["files"]
    files.write_file(path=str(tmp_path / "销售 2027.txt"), content="up 3 %")

    assert files.read_text_file(path=str(tmp_path / "销售 2027.txt")) == {"content": "up 3 %"}
    with pytest.raises(DshError, match="Access denied"):
        files.list_directory(path=str(project))


def test_a_rule_that_denies_a_server_covers_its_resources(session, model):
    declare(everything=EVERYTHING)
    session.mcp["everything"]
    session.gate.add("deny", ["mcp__everything"])
    uri = "demo://resource/dynamic/text/7"
    model.script(
        [call("ListMcpResourcesTool"), call("ReadMcpResourceTool", server="everything", uri=uri)],
        "Done.",
    )
    listed, read = session.ask("Read it").steps

    assert "demo://" not in listed.result.text
    assert read.result.is_error
    assert "mcp__everything" in read.result.text


@pytest.mark.parametrize("typed", [True, False])
def test_an_interrupt_at_a_form_leaves_the_connection_and_its_time_limit(new_session, typed):
    def interrupt(_):
        if typed:
            raise KeyboardInterrupt
        (form := Future()).cancel()
        return form

    declare(everything=EVERYTHING)
    session = new_session()
    session.frontend.answer, server = interrupt, session.mcp["everything"]
    with suppress(KeyboardInterrupt):
        server.trigger_elicitation_request()
    assert "again" in server.echo(message="again")
    session.mcp.pool.settings.tool_timeout = 1
    with pytest.raises(DshError, match="did not answer within 1 s"):
        server.trigger_long_running_operation(duration=60, steps=1)
