"""Makes a tool from a Python function, using its signature and its docstring."""

import inspect
import json
import re
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from ....errors import DshError
from ...types.tool import Call, Result, Tool
from .libraries import library
from .user_code import is_interrupt
from .values import json_value

RESERVED = {
    "Agent", "AskUserQuestion", "Bash", "Edit", "Glob", "Grep", "Inspect", "LSP", "NotebookEdit",
    "Python", "Read", "Skill", "Task", "TodoWrite", "ToolSearch", "WebFetch", "Write",
    "TaskCreate", "TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "WebSearch",
    "ListMcpResourcesTool", "Memory", "PostNote", "ReadMcpResourceTool", "RunCell", "SaveSkill",
}  # fmt: skip
"""The names of built-in tools, which would hide a function, and which rules treat specially."""


def function_tool(
    function: Callable[..., Any], *, name: str = "", ask: bool = False, plugin: str = ""
) -> Tool:
    name = name or getattr(function, "__name__", "")
    if name in RESERVED or name.startswith("mcp__") or not re.fullmatch(r"(?a)[\w-]{1,64}", name):
        raise DshError(
            f"A tool cannot be named {name!r}.",
            'Give it a name of its own, of ASCII letters, digits and _, with @tool(name="…").',
        )
    try:
        parameters = _parameters(function)
        model = _model(name, parameters)
        schema = model.model_json_schema(schema_generator=_Untitled)
    except (PydanticUserError, NameError) as error:
        raise DshError(
            f"The parameters of {name} cannot be given as JSON: {str(error).partition('. ')[0]}.",
            "Use str, int, float, bool, Literal, date, Path, dataclasses, and lists and dicts of "
            "them. For a DataFrame, take its name or use it from the notebook.",
        ) from error
    del schema["title"]

    async def run(call: Call) -> Result:
        try:
            given = model.model_validate_json(json.dumps(dict(call.arguments)))
        except ValidationError as error:
            faults = (f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
            return Result(f"Invalid arguments for {name}. {'; '.join(faults)}", is_error=True)
        args, kwargs = _bind(parameters, given)
        return _result(
            await call.ctx.run_on_main_thread(lambda: _call(call, function, args, kwargs))
        )

    description = inspect.getdoc(function) or name
    return Tool(name, description, schema, run, "local" if ask else "none", plugin)


class _Untitled(GenerateJsonSchema):
    """Leaves pydantic's titles out of the schema, because they only cost tokens."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Return the parameters under the keys p0, p1, …, as pydantic reserves names like `_id`."""
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    named = [
        each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    return {f"p{index}": parameter for index, parameter in enumerate(named)}


def _model(name: str, parameters: dict[str, inspect.Parameter]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        key: (
            Any if each.annotation is each.empty else each.annotation,
            _field(each),
        )
        for key, each in parameters.items()
    }
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)


def _field(parameter: inspect.Parameter) -> Any:
    """Return the pydantic field. Only a numeric default is shown, because text may be a secret."""
    if parameter.default is parameter.empty:
        return Field(alias=parameter.name)
    if isinstance(parameter.default, int | float):
        return Field(parameter.default, alias=parameter.name)
    return Field(default_factory=lambda: None, alias=parameter.name)


def _bind(
    parameters: dict[str, inspect.Parameter], given: BaseModel
) -> tuple[list[Any], dict[str, Any]]:
    args, kwargs = [], {}
    for key, each in parameters.items():
        value = getattr(given, key) if key in given.model_fields_set else each.default
        if each.kind == each.POSITIONAL_ONLY:
            args.append(value)
        else:
            kwargs[each.name] = value
    return args, kwargs


def _call(
    call: Call, function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]
) -> object:
    run = partial(function, *args, **kwargs)
    for host in call.ctx.code_hosts:
        run = partial(host.run, run)
    with _hosted(call):
        value = run()
    return _awaited(call, value) if inspect.iscoroutine(value) else value


async def _awaited(call: Call, work: Coroutine[Any, Any, object]) -> object:
    with _hosted(call):
        return await work


@contextmanager
def _hosted(call: Call) -> Iterator[None]:
    """Have the host capture the output, and turn each exit but an interrupt into a tool error."""
    try:
        with ExitStack() as captures:
            for host in call.ctx.code_hosts:
                captures.enter_context(host.capture(call.ctx))
            yield
    except SystemExit as error:
        raise DshError(f"The tool called exit({error.code!r}).") from error
    except BaseException as error:
        if isinstance(error, Exception) or is_interrupt(error):
            raise
        raise DshError(f"{type(error).__name__}: {error}") from error


def _result(value: object) -> Result:
    if isinstance(value, Result):
        return value
    if isinstance(value, dict | list | tuple | set | BaseModel) or library(value, "numpy.ndarray"):
        data = json_value(value, to_read=True)
        return Result(json.dumps(data, ensure_ascii=False), data=data)
    return Result(str(value))
