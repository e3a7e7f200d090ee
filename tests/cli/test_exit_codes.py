"""`advance`, `drive` and `reuse` do not report success for a run that cannot go on."""

from hornwork.cli.advance_output import get_exit_code
from tests.support.harness import RunHarness
from tests.support.plan_builders import make_code_job, make_file_input, make_plan


def raise_error(attempt):
    raise ValueError("The source is malformed.")


def test_a_failed_job_that_can_no_longer_run_exits_3(tmp_path):
    plan = make_plan(reader=make_code_job(raise_error, source=make_file_input("rows.csv")))
    harness = RunHarness(tmp_path, plan, files={"rows.csv": "x"})
    harness.advance()
    (harness.library / "rows.csv").unlink()
    harness.advance()
    assert (harness.last.condition, harness.last.stops) == ("stopped", [])
    assert get_exit_code(harness.last.condition, harness.last.stops) == 3
