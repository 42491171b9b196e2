"""The agents that ours is compared with. Each returns its answer and the tokens that it used.

A kernel runs this file, in the environment that has the agent's library.
"""

import io
import json
import os
import re
from contextlib import redirect_stdout

from openai import OpenAI

STEPS = 4
LONGEST_OUTPUT = 2000
URL, MODEL = os.environ["DSH_BASE_URL"], os.environ["DSH_MODEL"]
PYTHON = {
    "name": "python",
    "description": "Run Python code, and return what it prints.",
    "parameters": {
        "type": "object",
        "properties": {"code": {"type": "string"}},
        "required": ["code"],
    },
}


def fenced_loop(question, df):
    """Asks for one block of Python, and answers with what it printed. An error gets another try."""
    system = "Reply with one ```python block that prints the answer."
    messages, tokens = _opening(system, question, df), 0
    for _ in range(STEPS):
        reply, used = _chat(messages)
        tokens += used
        block = re.search(r"```(?:python)?\n(.*?)```", reply.content or "", re.DOTALL)
        printed, failed = _run(block[1] if block else reply.content or "", {"df": df})
        if printed and not failed:
            break
        feedback = printed or "Nothing was printed."
        messages += [reply, {"role": "user", "content": f"{feedback}\nFix the code."}]
    return "" if failed else printed, tokens


def tool_loop(question, df):
    """Offers one tool, which runs Python, until a reply does not call it."""
    system = "Use the python tool to compute the answer, and then give it."
    messages, tokens, namespace = _opening(system, question, df), 0, {"df": df}
    for _ in range(STEPS):
        reply, used = _chat(messages, tools=[{"type": "function", "function": PYTHON}])
        tokens += used
        if not reply.tool_calls:
            break
        messages.append(reply)
        for call in reply.tool_calls:
            try:
                printed, _ = _run(json.loads(call.function.arguments)["code"], namespace)
            except (ValueError, KeyError):
                return "", tokens
            messages.append({"role": "tool", "tool_call_id": call.id, "content": printed})
    return reply.content or "", tokens


def smolagents(question, df):
    from smolagents import AgentError, CodeAgent, OpenAIServerModel

    model = OpenAIServerModel(MODEL, api_base=URL, api_key="none")
    libraries = ["pandas", "numpy", "scipy.*"]
    agent = CodeAgent([], model, additional_authorized_imports=libraries, verbosity_level=-1)
    agent.state["df"] = df
    try:
        answer = agent.run(_task(question, df), max_steps=STEPS - 1)  # One more step sums up.
    except AgentError:
        answer = ""
    return str(answer), agent.monitor.get_total_token_counts().total_tokens


def _task(question, df):
    return f"The pandas DataFrame `df` is already loaded. Its columns: {list(df)}\n\n{question}"


def _opening(system, question, df):
    return [{"role": "system", "content": system}, {"role": "user", "content": _task(question, df)}]


def _chat(messages, **options):
    with OpenAI(base_url=URL, api_key="none") as client:
        response = client.chat.completions.create(model=MODEL, messages=messages, **options)
    return response.choices[0].message, response.usage.total_tokens


def _run(code, namespace):
    """Returns what the code printed, and whether it failed."""
    with redirect_stdout(io.StringIO()) as printed:
        try:
            exec(code, namespace)
        except Exception as error:
            return f"{type(error).__name__}: {error}"[:LONGEST_OUTPUT], True
    return printed.getvalue()[:LONGEST_OUTPUT], False
