"""Replies that bend the protocol, as users of vLLM, Ollama, LM Studio and llama.cpp report them."""

import json

import pytest

from jupyter_dsh_market import DshError
from tests.agent.core.test_servers import double, piece
from tests.support.internals.agent import ReplyEnded, TextDelta
from tests.support.model import call, choice, fail, raw, say, stream

CALL = '{"name": "Double", "arguments": {"n": 1}}'


def answers_shown(session):
    """The text of the answers that are on the screen at the end."""
    kept, streaming = "", ""
    for event in session.frontend.events:
        if isinstance(event, TextDelta) and event.kind == "answer":
            streaming += event.text
        elif isinstance(event, ReplyEnded):
            kept, streaming = kept + ("" if event.discarded else streaming), ""
    return kept


def events(*chunks):
    return "".join(f"data: {c if isinstance(c, str) else json.dumps(c)}\n\n" for c in chunks)


@pytest.fixture
def session(model, new_session):
    return new_session(Double=("none", double))


def test_a_call_that_arrives_as_text_is_run_and_never_shown(model, session):
    for text in [
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"<tool_call>{CALL}",
        "<tool_call>\n<function=Double>\n<parameter=n>\n1\n</parameter>\n</function>\n</tool_call>",
        "<function=Double>\n<parameter=n>1</parameter>\n</function>\n</tool_call>",
        "<tool_call>Double\n<arg_key>n</arg_key>\n<arg_value>1</arg_value>\n</tool_call>",
        '<minimax:tool_call><invoke name="Double"><parameter name="n">1</parameter></invoke>',
        f"[TOOL_CALLS][{CALL}]",
        '[TOOL_CALLS]Double[ARGS]{"n": 1}',
        f"[TOOL_REQUEST]{CALL}[END_TOOL_REQUEST]",
        '<|python_tag|>{"name": "Double", "parameters": {"n": 1}}',
        '<function=Double>{"n": 1}</function>',
        '<|tool_call_begin|>functions.Double:0<|tool_call_argument_begin|>{"n": 1}',
        '<|channel|>commentary to=functions.Double <|constrain|>json<|message|>{"n": 1}',
        '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>Double<｜tool▁sep｜>{"n": 1}',
        "<|tool_call>call:Double{n:1}<tool_call|>",
        "call:Double{n:1}",
        "<|tool_call_start|>[Double(n=1)]<|tool_call_end|>",
        "[Double(n=1)]",
        f"{CALL}<|im_end|>",
        CALL,
    ]:
        session.reset()
        model.script(stream(*(choice(content=letter) for letter in text), choice("stop")), "Two.")
        assert (session.ask("go").text, model.results()) == ("Two.", ["2"]), text
    assert {each.text for each in session.frontend.events if isinstance(each, TextDelta)} == {
        "Two."
    }


def test_an_example_of_markup_stays_the_answer(model, session):
    for text in [
        f"Qwen writes:\n```\n<tool_call>\n{CALL}\n</tool_call>\n```",
        f"It writes `<tool_call>{CALL}</tool_call>`",
        f"It writes <tool_call>{CALL}</tool_call> to call a tool.",
        "The tag `</think>` ends it, and a < b [1].",
        '{"name": "Ada", "arguments": {"for": 1}}',
        f"For example:\n```json\n{CALL}\n```",
        f"```json\n{CALL}\n```\nThat is its form.",
        '```json\n{"name": "Ada", "arguments": {"for": 1}}\n```',
        "```python\nDouble(n=1)\n```",
        "[print(n=1)]",
        "call",
    ]:
        session.frontend.events.clear()
        model.script(text)
        turn = session.ask("How?")
        assert (turn.text, answers_shown(session), turn.steps) == (text, text, ())


def test_a_call_in_a_code_block_runs_only_once_the_model_confirms_it(model, session):
    block = f"```json\n{CALL}\n```"
    for first, second, results in [
        (block, block, ["2"]),
        (f"Let me see.\n{block}", call("Double", n=1), ["2"]),
        (f"```xml\n<tool_call>{CALL}</tool_call>\n```", block, ["2"]),
        (block, f"This is an example:\n{block}", []),
        (f"Here it is:\n{block}", f"Here it is:\n{block}", []),
    ]:
        session.frontend.events.clear()
        model.forget()
        model.script(first, second, "Two.")
        turn = session.ask("go")
        assert [step.result.text for step in turn.steps] == results, first
        assert turn.text == answers_shown(session) == ("Two." if results else second)
    assert "did not run" in session.frontend.notices[-1]


def test_a_call_that_ends_the_reasoning_is_run_but_no_draft_before_it(model, session):
    draft, made = (f"<tool_call>{CALL.replace('1', n)}</tool_call>" for n in "53")
    gemma = '<|tool_call>call:Double{n:4,note:<|"|>a, b: "c"}<|"|>}<tool_call|>'
    model.script(stream(choice("stop", reasoning=f"Not {draft}, but\n{made}\n")), gemma, "Done.")
    steps = session.ask("go").steps

    assert [step.arguments for step in steps] == [{"n": 3}, {"n": 4, "note": 'a, b: "c"}'}]


def test_reasoning_is_kept_out_of_the_answer_however_it_is_marked(model, session):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    for reply in [
        "Hm, let me see what it could be.\n</think>\n\nTwelve.",
        "[THINK]Hm.[/THINK]Twelve.",
        "<thought>Hm.</thought>Twelve.",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Twelve.",
        stream(choice(content=[thinking]), choice("stop", content="Twelve.")),
    ]:
        session.frontend.events.clear()
        model.script(reply)
        assert (session.ask("go").text, answers_shown(session)) == ("Twelve.", "Twelve."), reply


def test_calls_are_told_apart_whatever_their_ids_and_indexes(model, session):
    one, two = '{"n": 1}', '{"n": 2}'
    for pieces in [
        [piece(one), piece(two)],
        [piece(one, index=None, id="a"), piece(two, index=None, id="b")],
        [piece(one, id="same"), piece(two, index=1, id="same")],
        [piece(one, id="a"), piece('{"n":', id="b"), piece("2}", name=None, index=1)],
        [piece({"n": 1}, id="a"), piece(json.dumps(two), index=1, id="b")],
        [piece("{}", id="a"), piece(one, name=""), piece(two, index=1, id=" ")],
        [
            piece('{"n"', id="a"),
            piece(one, name=None),
            piece(two, index=1),
            piece(two, None, index=1),
        ],
        [piece(one, "Double<|channel|>commentary"), piece(two, "functions.Double", index=1)],
    ]:
        model.script(stream(*pieces, choice("stop")), "done")
        session.ask("go")
        assert model.results()[-2:] == ["2", "4"], pieces
    ids = [
        each["tool_call_id"] for each in model.requests[-1]["messages"] if each["role"] == "tool"
    ]
    assert len(set(ids)) == len(ids) == 16


def test_harmless_oddities_cost_no_second_request(model, session):
    text = "One\u2028two"
    whole = {"choices": [{"message": {"role": "assistant", "content": text}}]}
    chunk = json.dumps(choice("eos", content=text) | {"created": "now"}, ensure_ascii=False)
    replies = [
        raw(whole),
        raw(": waiting\n\n" + events("null", "", {}, chunk, {"usage": {"prompt_tokens": None}})),
        raw(f"data:{chunk}\r\ndata: [DONE]\r\n", kind="text/plain"),
    ]
    model.script(*replies)
    assert [session.ask("go").text for _ in replies] == [text] * 3


def test_a_whole_call_needs_no_finish_reason_but_half_of_one_does(model, session):
    model.script(*(raw(events(piece(text), "[DONE]")) for text in ('{"n": 1', '{"n": 12}')), "24")

    assert [step.result.text for step in session.ask("go").steps] == ["24"]


def test_a_damaged_reply_is_asked_for_again(model, session):
    for reply in [
        raw(events(choice(content="12"), '{"choices": [{"del', choice("stop", content="4"))),
        raw(events({"choices": ["text"]})),
        '<tool_call>{"name": "Double", "arguments": {"n": </tool_call>',
        stream(choice("tool_calls", content="Let me look.")),
    ]:
        session.frontend.events.clear()
        model.script(reply, "1234")
        assert (session.ask("go").text, answers_shown(session)) == ("1234", "1234")


def test_a_reply_with_no_answer_is_asked_for_again_and_then_reported(model, session):
    start, silent = say("Let me look.", call("Double", n=1)), say("", reasoning="So it is 2.")
    model.script(start, silent, "It is 2.", start, silent, "", silent, "Still 2.")
    assert session.ask("go").text == "It is 2."
    assert "no answer" in model.sent()
    with pytest.raises(DshError, match="scripted gave no answer"):
        session.ask("again")

    assert session.ask("Go on").text == "Still 2."
    assert "no answer" not in model.sent()


def test_an_overflow_in_any_words_compacts_and_goes_on(model, session):
    too_long = '{"error": {"message": "Prompt is too long"}}'
    model.script("hello")
    session.ask("hi")
    for error in [
        fail(400, "InvalidParameter: Range of input length should be [1, 8192]"),
        fail(400, "The prompt (length 9000) is longer than the maximum model length of 8192"),
        fail(400, "The input is longer than the model's context length (8192 tokens)."),
        fail(400, "prompt token count of 9000 exceeds the limit of 8192"),
        fail(422, "`inputs` tokens + `max_new_tokens` must be <= 8192"),
        raw("<html>Request Entity Too Large</html>", 413, "text/html"),
        raw({"error": "Trying to keep the first 9000 tokens when context the overflows."}),
        raw('error: {"message": "the request exceeds the available context size"}\n\n'),
        raw({"error": {"message": "Provider returned error", "metadata": {"raw": too_long}}}, 400),
        raw({"error": "litellm.ContextWindowExceededError: BadRequestError"}),
        stream(choice("model_context_window_exceeded")),
    ]:
        model.script(error, "the gist", "fits")
        assert session.ask("more").text == "fits", error
        assert "the gist" in model.sent()


def test_the_context_size_that_an_overflow_states_is_used_from_then_on(model, session):
    overflow = fail(400, "Range of input length should be [1, 8192]")
    model.script(
        "hi", overflow, "the gist", say("fits", prompt_tokens=7000), "new gist", "fits too"
    )
    assert [session.ask(prompt).text for prompt in "abc"] == ["hi", "fits", "fits too"]


def test_a_hidden_cause_is_shown_at_once(model, session):
    metadata = {"raw": '{"error": {"message": "No such region"}}', "provider_name": "Acme"}
    model.script("hello")
    session.ask("hi")
    for reply, cause in [
        (raw({"error": "Unexpected endpoint or method."}), "Unexpected endpoint"),
        (raw({"error": {"message": "No model loaded"}}), "scripted failed: No model loaded"),
        (raw('{"code": 1004, "message": "Log in first"}'), "Log in first"),
        (raw("<html>Sign in to the proxy</html>", kind="text/html"), "Sign in to the proxy"),
        (raw('event: error\ndata: {"message": "Bad template"}\n\n'), "Bad template"),
        (raw({"error": {"message": "Failed", "metadata": metadata}}, 400), "Acme: No such region"),
        (fail(400, "max_tokens is too large: 9000"), "HTTP 400: max_tokens"),
        (fail(403, "Your input was flagged by moderation"), "HTTP 403: Your input was flagged"),
        (fail(500, "Jinja Exception: No user query found in messages."), "No user query"),
        (fail(500, "model requires more system memory (9 GiB) than is available"), "9 GiB"),
        (fail(500, "tools param requires --jinja flag"), "takes no tools"),
    ]:
        before = len(model.requests)
        model.script(reply)
        with pytest.raises(DshError, match=cause):
            session.ask("more")
        assert len(model.requests) == before + 1
