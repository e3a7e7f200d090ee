"""On generated runs, proofs are true, and `why` and `preview` say what `advance` then does."""

import random

from tests.conformance.machine import ConformanceMachine, run_histories
from tests.explanations.proof_checker import check_explanations, check_next_call, check_remedies


class ExplanationMachine(ConformanceMachine):
    def after_step(self, step):
        run = self.history.run_dir
        scratch = run.with_name("scratch")
        states = {job.name: job.state for job in step.report.jobs}
        sampler = random.Random(repr(states))
        explained_states = check_explanations(
            run, scratch, 8, lambda names: sampler.sample(names, 3)
        )
        assert explained_states.items() <= states.items()
        check_next_call(run, scratch, states)
        self.reached.update(explained_states.values())


class RemedyMachine(ConformanceMachine):
    def after_step(self, step):
        run, jobs = self.history.run_dir, [job.name for job in step.report.jobs]
        self.reached.update(check_remedies(run, run.with_name("scratch"), jobs))


def test_every_offered_remedy_is_accepted():
    tally = run_histories(RemedyMachine, histories=12, seed=80)
    assert tally["judge"] and tally["waive"]


def test_every_step_is_true_and_the_next_call_does_what_was_predicted():
    tally = run_histories(ExplanationMachine, histories=12, seed=1)
    assert all(tally[state] for state in ("open", "blocked", "current", "runnable", "waiting"))
