"""What `status` prints beyond the table of jobs."""

import hornwork
from tests.support.processes import run_command
from tests.support.short_form_harness import ShortFormHarness


def test_status_gives_approvals_problems_usage_and_the_publication(tmp_path):
    roles, destination = {"note": {"approval": "required"}, "memo": {}}, tmp_path / "published"
    harness = ShortFormHarness(tmp_path, roles, publish=str(destination))
    harness.advance()
    harness.write("note", "A note.\n")
    result = hornwork.AttemptResult("note@1", model="m-1", usage=hornwork.Usage(cost_usd=0.5))
    harness.advance(result, harness.write("memo", "A memo.\n", problem="The source was cut off."))
    printed = run_command("status", harness.run).stdout
    assert "Awaiting approval: note." in printed
    assert "memo@1 reported a problem, which withholds publication.\n    The source" in printed
    assert "model m-1: 1 call, $0.5000" in printed
    hornwork.judge(harness.run, ["note", "memo"], outcome="accepted")
    harness.advance()
    printed = run_command("status", harness.run).stdout
    assert f"It is published in {destination}." in printed
    assert "Awaiting approval" not in printed
