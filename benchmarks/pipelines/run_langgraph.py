"""The pipeline on LangGraph, with its SQLite checkpointer and node cache.

Each model call and check is a node, so each answer is stored separately. An invocation resumes
an interrupted thread, and otherwise starts a new one that is served from the node cache.
"""

import operator
import os
import sqlite3
import uuid
from typing import Annotated, TypedDict

import workload

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.cache.sqlite import SqliteCache
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import CachePolicy, Command, Send


class State(TypedDict):
    drafts: Annotated[list, operator.add]
    summary: str


def fan_out(state):
    items = workload.read_items().items()
    return [Send("write", {"key": key, "text": text, "feedback": None}) for key, text in items]


def write(task):
    draft = workload.write_draft(task["text"], task["feedback"])
    return Command(goto=Send("check", task | {"draft": draft}))


def check(task):
    feedback = workload.check_draft(task["draft"])
    return Command(goto=Send("write" if feedback else "verify", task | {"feedback": feedback}))


def verify(task):
    workload.verify_draft(task["draft"])
    return {"drafts": [[task["key"], task["draft"]]]}


def fold(state):
    return {"summary": workload.join_drafts(dict(state["drafts"]))}


builder = StateGraph(State)
for node in (write, check, verify):
    builder.add_node(node, cache_policy=CachePolicy(key_func=repr))
builder.add_node(fold, defer=True).add_conditional_edges(START, fan_out).add_edge("verify", "fold")

directory = workload.get_directory() / "state"
directory.mkdir(exist_ok=True)
connection = sqlite3.connect(directory / "checkpoints.sqlite", check_same_thread=False)
graph = builder.compile(
    SqliteSaver(connection), cache=SqliteCache(path=str(directory / "cache.sqlite"))
)
thread_file, initial_state = directory / "thread", None
if not thread_file.exists():
    thread_file.write_text(uuid.uuid4().hex)
    initial_state = {"drafts": []}
config = {"configurable": {"thread_id": thread_file.read_text()}, "max_concurrency": 4}
summary = graph.invoke(initial_state, config, durability="sync")["summary"]
thread_file.unlink()
workload.report_result(summary)
