"""Drives a small plan in this process, with a scripted function worker."""

import asyncio
import inspect
from collections import Counter

import hornwork
from tests.support.harness import save_file, write_library
from tests.support.plan_builders import (
    make_check_job,
    make_fold_input,
    make_model_job,
    make_plan,
    make_roster_plan,
)

OUTAGE = ConnectionError("503 overloaded")


def make_two_writer_plan(**jobs):
    """Return a plan with the independent, checked writers `a` and `b`."""
    writers = {"a": make_model_job("a"), "b": make_model_job("b")}
    return make_plan(**writers, check_a=make_check_job("a"), check_b=make_check_job("b"), **jobs)


def make_folded_plan(*keys, fold="strict", **options):
    """Return a plan with a checked review for each key, and a summary that folds them."""
    summary = make_model_job("summary", reviews=make_fold_input("review", fold))
    return make_roster_plan(*keys, summary=summary, end=make_check_job("summary"), **options)


def make_keys(count):
    return [f"k{index:02}" for index in range(count)]


def give_refused_text(handout):
    """Return a text that the stub check refuses, and that differs on each attempt."""
    return f"bad {handout.attempt}"


def list_stops(result):
    return [(stop.job, stop.kind) for stop in result.stops]


class FunctionHarness:
    """`script` maps a job, a template or `*` to one reply for each call; the last one repeats.

    A reply is a return value, an exception to raise, or a function of the hand-out.
    """

    def __init__(self, directory, plan, script=None):
        self.run, self.library = directory / "run", directory / "library"
        self.plan = write_library(self.library, **plan)
        self.script = script or {}
        self.calls = []
        self.in_flight_count = self.max_in_flight = 0
        self._call_counts = Counter()

    async def answer(self, handout):
        job = handout.job
        names = [name for name in (job, job.partition("[")[0], "*") if name in self.script]
        replies = self.script[names[0]] if names else [f"{job} text"]
        reply = replies[min(self._call_counts[job], len(replies) - 1)]
        self._call_counts[job] += 1
        self.calls.append(handout.attempt)
        self.in_flight_count += 1
        self.max_in_flight = max(self.max_in_flight, self.in_flight_count)
        try:
            await asyncio.sleep(0)
            reply = reply(handout) if callable(reply) else reply
            reply = await reply if inspect.isawaitable(reply) else reply
        finally:
            self.in_flight_count -= 1
        if isinstance(reply, Exception):
            raise reply
        return reply

    def drive(self, **options):
        return hornwork.drive(
            self.run, self.plan, **{"worker": self.answer, "backoff": 0} | options
        )

    def start(self):
        hornwork.start_run(self.run, self.plan)

    def edit(self, name, text):
        save_file(self.library / name, text)

    @property
    def status(self):
        return hornwork.inspect(self.run)

    def explain_without_cache(self, name=None):
        """Return the explanation that a process with no memo cache gives."""
        hornwork.verify(self.run)
        return hornwork.explain(self.run, name)
