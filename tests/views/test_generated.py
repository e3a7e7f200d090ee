"""Compares the views with the full log and with `status`, on generated runs."""

import hornwork
from hornwork.facts.addresses import find_subject_job
from hornwork.session import open_session
from tests.conformance.machine import ConformanceMachine, run_histories


class ViewMachine(ConformanceMachine):
    def after_step(self, step):
        run, report = self.history.run_dir, step.report
        events = hornwork.log(run).events
        judgments = [item for event in events for item in event.judgments]
        with open_session(run, read_only=True) as session:
            jobs = {j.role: find_subject_job(session.declaration, j.role) for j in judgments}
        writers = {role: job and job.name for role, job in jobs.items()}
        for job in report.jobs:
            listed = [item for e in hornwork.log(run, job.name).events for item in e.judgments]
            assert listed == [j for j in judgments if job.name in (writers[j.role], j.judge)]
        in_force = {j.id for j in judgments if hornwork.show(run, j.id).standing == "in force"}
        assert in_force == {item.id for item in report.refusals}
        nodes = hornwork.graph(run, all_jobs=True).nodes
        states = {node.name: [*node.states] for node in nodes if node.form == "job"}
        assert states == {job.name: [job.state] for job in report.jobs}
        assert f": {report.condition} · Hornwork</title>" in hornwork.report(run)
        self.reached.update(["a refusal in force"] * bool(in_force))


def test_the_views_agree_with_the_records_and_with_status():
    assert run_histories(ViewMachine, histories=2, seed=1, shrink=False)["a refusal in force"]
