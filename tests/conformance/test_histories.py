"""The same numbered histories each time. `python -m tests.conformance` runs more of them."""

from dataclasses import replace

import pytest

import hornwork

from .coverage_targets import COVERAGE_TARGETS
from .machine import FINISHED, ConformanceMachine, SucceedingWorkersMachine, run_histories
from .properties import PROPERTIES


# One test, so that the histories run once however the suite is spread over processes.
def test_histories_agree_with_the_model_keep_every_property_and_reach_every_target(subtests):
    counts = run_histories(ConformanceMachine, histories=125, seed=0)
    for check in PROPERTIES:
        with subtests.test(check.__name__):
            assert counts[check.__name__], "no history gave this property anything to check"
    for state in COVERAGE_TARGETS:
        with subtests.test(state):
            assert counts[state], "no history reached this state"


def test_succeeding_workers_publish_a_finishable_plan():
    assert run_histories(SucceedingWorkersMachine, histories=20, seed=0)[FINISHED] == 20


def test_each_requirement_has_a_property():
    requirements = {check.__name__.partition("_")[0] for check in PROPERTIES}
    assert requirements == {f"r{number}" for number in range(1, 10)}


def test_an_engine_that_hides_refusals_is_caught(monkeypatch):
    inspect = hornwork.inspect
    monkeypatch.setattr(hornwork, "inspect", lambda run: replace(inspect(run), refusals=[]))
    with pytest.raises(AssertionError, match=r"refusals: the engine says \[\]"):
        run_histories(ConformanceMachine, histories=10, seed=0, shrink=False)


def test_a_number_always_gives_the_same_history_and_the_hook_sees_each_step():
    steps_seen = []

    class RecordingMachine(ConformanceMachine):
        def after_step(self, step):
            steps_seen.append((step.action, hornwork.inspect(self.history.run_dir).members))

    steps = run_histories(RecordingMachine, histories=1, seed=3)["steps"]
    run_histories(RecordingMachine, histories=1, seed=3)
    assert steps_seen[:steps] == steps_seen[steps:]
