"""The state machines, and `run_histories`, which runs numbered histories on one of them.

To test something else on generated runs, subclass `ConformanceMachine`, override `after_step`, and
pass the class to `run_histories`. `self.history` has `run_dir`, `report` and `model`.
"""

from collections import Counter
from contextlib import closing
from random import Random

import hypothesis
from hypothesis import Phase
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

from .action_strategies import draw_next_action
from .actions import Advance, InjectHandlerFailure
from .coverage_targets import find_reached_targets
from .differential import check_agreement
from .history import History
from .plan_strategies import draw_plan
from .properties import PROPERTIES
from .workers import make_passing_output

STEP_COUNT = 16
MAX_FINISH_ROUNDS = 25
RANDOM_BYTE_COUNT = 8192
FINISHED = "published by succeeding workers"


class ConformanceMachine:
    """Coordinator, workers, operator and file editor, on a generated plan."""

    finishable = False

    def __init__(self):
        self.history = None
        self.reached = set()

    def run(self, draw, steps):
        self.history = History(draw(draw_plan(self.finishable)))
        with closing(self.history):
            self.history.start()
            self.apply_action(Advance())
            for _ in range(steps):
                self.apply_action(draw(draw_next_action(self.history, self.finishable)))
            self.finish()

    def apply_action(self, action):
        step = self.history.apply_action(action)
        check_agreement(self.history, step)
        self.reached |= {check.__name__ for check in PROPERTIES if check(self.history, step)}
        self.reached |= find_reached_targets(step)
        self.after_step(step)
        return step

    def after_step(self, step):
        """A hook for subclasses, called once the step has passed every check."""

    def finish(self):
        """A hook for subclasses, called after the last generated action."""


class SucceedingWorkersMachine(ConformanceMachine):
    """After any history of a finishable plan, workers that always succeed reach publication."""

    finishable = True

    def finish(self):
        self.apply_action(InjectHandlerFailure(()))
        for _ in range(MAX_FINISH_ROUNDS):
            attempts = self.history.model.records.list_open_attempts()
            results = tuple((attempt.id, "completed") for attempt in attempts)
            status = self.apply_action(
                Advance(tuple(map(make_passing_output, attempts)), results)
            ).status
            if status.condition == "publishable":
                break
        assert status.condition == "publishable"
        snapshot = self.history.model.snapshot
        assert self.history.report.members.keys() == set(
            filter(snapshot.is_required, snapshot.roles)
        )
        self.reached.add(FINISHED)


def run_histories(machine, histories, seed, steps=STEP_COUNT, shrink=True):
    """Run the histories numbered from `seed`, and count those reaching each target and property.

    Each is drawn from its own random bytes. Left to itself, hypothesis spends most of its examples
    on small variations of a few, and misses the rare states. It still shrinks a failure.
    """
    counts = Counter()

    @hypothesis.settings(
        phases=[Phase.reuse, Phase.shrink] if shrink else [Phase.reuse],
        database=InMemoryExampleDatabase(),
        derandomize=False,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.data())
    def run_history(data):
        instance = machine()
        instance.run(data.draw, steps)
        counts.update(instance.reached, histories=1, steps=len(instance.history.steps))

    for number in range(seed, seed + histories):
        try:
            run_history.hypothesis.fuzz_one_input(Random(number).randbytes(RANDOM_BYTE_COUNT))
        except Exception:
            print(f"History {number} of {machine.__name__} fails.")
            run_history()  # Replays the failure from the database, and prints its plan and actions.
            raise
    assert counts["histories"] == histories, "a history ran out of random bytes"
    return counts
