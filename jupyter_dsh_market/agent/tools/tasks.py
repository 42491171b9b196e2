"""The tools TaskCreate, TaskUpdate, TaskGet and TaskList, which keep a numbered list of tasks."""

import json
from collections.abc import Sequence
from typing import Any

from ...errors import NotFoundError
from ...formats.text.values import table
from ..types.content import Passage
from ..types.messages import Input
from ..types.tool import Call, Result, Tool
from .ask_user import TODO_MARKS
from .schemas import STRING, field, record

Task = dict[str, Any]
ORIGIN = "tasks"
_TOOLS = ("TaskCreate", "TaskUpdate", "TaskList")
_TEXTS = ("subject", "description", "owner", "status")
_IDS = field("array", items=STRING)


class TaskList:
    """The tasks of a turn, which the main agent and its subagents share.

    Each change returns the whole list as its data, and a turn starts from the last list in its
    conversation. So the list follows `undo`, `reset` and cells that are run again. A summary
    carries the list in a passage.
    """

    def __init__(self) -> None:
        self._tasks: dict[str, Task] = {}
        details = {"description": STRING, "activeForm": STRING, "metadata": field("object")}
        changes = {
            "status": field("string", enum=[*TODO_MARKS, "deleted"]),
            "subject": STRING,
            "owner": STRING,
            "addBlocks": _IDS,
            "addBlockedBy": _IDS,
        }
        tools = (
            (
                "TaskCreate",
                "Add a task to the checklist.",
                record({"subject": STRING}, details),
                self._create,
            ),
            (
                "TaskUpdate",
                "Change a task or its status.",
                record({"taskId": STRING}, changes | details),
                self._update,
            ),
            ("TaskGet", "Read a task in full.", record({"taskId": STRING}), self._get),
            ("TaskList", "List the tasks.", record({}), self._list),
        )
        self.tools = tuple(Tool(*each, effect="none") for each in tools)

    def start_from(self, messages: Sequence[Input]) -> None:
        self._tasks = {task["id"]: task for task in _latest(messages)}

    async def _create(self, call: Call) -> Result:
        id = str(len(self._tasks) + 1)
        self._tasks[id] = {"id": id, "status": "pending", "blockedBy": [], **_texts(call)}
        return self._result(f"Created {self._line(self._tasks[id])}")

    async def _update(self, call: Call) -> Result:
        task = self._find(call.arguments["taskId"]) | _texts(call)
        blockers, blocked = (
            [self._find(id) for id in call.arguments.get(key, ())]
            for key in ("addBlockedBy", "addBlocks")
        )
        self._tasks |= {other["id"]: _blocked_by(other, [task]) for other in blocked}
        task = self._tasks[task["id"]] = _blocked_by(task, blockers)
        is_deleted = task["status"] == "deleted"
        return self._result(f"Deleted #{task['id']}" if is_deleted else self._line(task))

    async def _get(self, call: Call) -> Result:
        task = self._find(call.arguments["taskId"])
        return Result(f"{self._line(task)}\n{task.get('description', '')}".strip())

    async def _list(self, call: Call) -> Result:
        lines = [self._line(task) for task in self._tasks.values() if task["status"] != "deleted"]
        return self._result("\n".join(lines) or "There are no tasks.")

    def _find(self, id: str) -> Task:
        known = [each for each, task in self._tasks.items() if task["status"] != "deleted"]
        if id.lstrip("#") not in known:
            raise NotFoundError("task", id, known)
        return self._tasks[id.lstrip("#")]

    def _line(self, task: Task) -> str:
        ended = ("completed", "deleted")
        waiting = [f"#{id}" for id in task["blockedBy"] if self._tasks[id]["status"] not in ended]
        owner = f" ({task['owner']})" if task.get("owner") else ""
        blocked = f", blocked by {', '.join(waiting)}" if waiting else ""
        return f"#{task['id']} {TODO_MARKS[task['status']]} {task['subject']}{owner}{blocked}"

    def _result(self, text: str) -> Result:
        return Result(text, data={"tasks": list(self._tasks.values())})


def kept_tasks(messages: Sequence[Input]) -> list[Passage]:
    """Return the task list as a passage, for a summary that is about to replace `messages`."""
    tasks = _latest(messages)
    text = f"<tasks>{json.dumps(tasks, ensure_ascii=False)}</tasks>"
    return [Passage(ORIGIN, text, replay="reuse")] if tasks else []


def _latest(messages: Sequence[Input]) -> list[Task]:
    tasks: list[Task] = []
    for message in messages:
        for passage in (each for each in message.passages if each.origin == ORIGIN):
            tasks = json.loads(passage.text.removeprefix("<tasks>").removesuffix("</tasks>"))
        for data in (each.result.data for each in message.outcomes if each.tool in _TOOLS):
            tasks = table(data).get("tasks", tasks)
    return tasks


def _texts(call: Call) -> Task:
    return {key: call.arguments[key] for key in _TEXTS if key in call.arguments}


def _blocked_by(task: Task, blockers: Sequence[Task]) -> Task:
    ids = [*task["blockedBy"], *(each["id"] for each in blockers)]
    return task | {"blockedBy": list(dict.fromkeys(ids))}
