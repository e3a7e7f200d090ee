"""The tools. Each calls the API once; its signature and docstring are what an agent is shown."""

from typing import Annotated, Any, Literal

from pydantic import Field

import hornwork
from hornwork.errors import InputError
from hornwork.mcp import handouts
from hornwork.mcp.handouts import HandoutView, InputChunk
from hornwork.model.inspection import Inspection, JudgmentReport, Trial
from hornwork.model.results import AttemptResult, Handout, Usage
from hornwork.model.run_status import RunStatus
from hornwork.text import format_suggestion, truncate_line

Attempt = Annotated[str, Field(description="An open attempt, such as report@1.")]
Outputs = Annotated[dict[str, str], Field(description="The whole text of each output, by name.")]
Names = Annotated[list[str], Field(min_length=1, description="A template stands for its keys.")]
Count = Annotated[int, Field(ge=0)]
PositiveCount = Annotated[int, Field(ge=1)]


class RunTools:
    """The tools of a coordinator and of a worker, for one run."""

    def __init__(self, run: str, library: str | None) -> None:
        self._run, self._library = run, library

    def advance(
        self,
        completed: list[str] | None = None,
        failed: dict[str, str] | None = None,
        max_open: Count | None = None,
        hold: list[str] | None = None,
    ) -> RunStatus:
        """Run the code jobs that are ready, and hand out the model jobs that are ready.

        `completed` closes attempts whose workers wrote their output files, and `failed` maps
        attempts to the reasons for giving them up. To give outputs as text, use `submit`.
        """
        results = [AttemptResult(attempt) for attempt in completed or ()]
        results += [AttemptResult(name, "failed", text) for name, text in (failed or {}).items()]
        return hornwork.advance(
            self._run, results, max_open=max_open, hold=hold or (), library=self._library
        )

    def handout(self, attempt: Attempt) -> HandoutView:
        """Get an open attempt's instruction, and the names of its inputs and outputs."""
        return handouts.describe_handout(self._require_handout(attempt))

    def read_input(
        self,
        attempt: Attempt,
        name: str,
        file: str | None = None,
        previous: bool = False,
        offset: Count = 0,
        limit: PositiveCount = 50_000,
    ) -> InputChunk:
        """Read the input `name` of an open attempt or, with `previous`, its previous output.

        A directory gives the list of its files; pass one of them as `file`. `offset` and `limit`
        count characters.
        """
        handout = self._require_handout(attempt)
        return handouts.read_input(handout, name, file, previous, offset, limit)

    def check_output(self, attempt: Attempt, outputs: Outputs) -> dict[str, bool | list[Trial]]:
        """Try outputs on their checks. Nothing is recorded, and no attempt is used."""
        contents = handouts.encode_outputs(self._require_handout(attempt), outputs)
        trials = hornwork.try_output(self._run, attempt, outputs=contents)
        return {"passed": all(trial.outcome == "accepted" for trial in trials), "checks": trials}

    def submit(
        self,
        attempt: Attempt,
        outputs: Outputs,
        problem: str | None = None,
        model: str | None = None,
        usage: Usage | None = None,
        max_open: Count | None = None,
        hold: list[str] | None = None,
    ) -> RunStatus:
        """Close an open attempt with its outputs, then advance the run.

        `problem` says why the job cannot be done as instructed: with no output the attempt fails,
        and with one the output waits for the operator. `model` names the model that did the work.
        """
        handout = self._require_handout(attempt)
        contents = handouts.encode_outputs(handout, outputs)
        if (primary := next(iter(handout.outputs))) not in contents and not problem:
            raise InputError(f"Give the output {primary}, or a `problem`. {attempt} is still open.")
        result = AttemptResult(attempt, model=model, usage=usage, outputs=contents, problem=problem)
        return hornwork.advance(
            self._run, [result], max_open=max_open, hold=hold or (), library=self._library
        )

    def status(self) -> Inspection:
        """Get the run's condition, its open attempts, its refusals and the state of each job."""
        return hornwork.inspect(self._run, library=self._library)

    def why(
        self, name: str | None = None, depth: PositiveCount | None = None
    ) -> hornwork.Explanation:
        """Explain the state of the job or attempt `name`, or of the run, with remedies."""
        return hornwork.explain(self._run, name, depth=depth, library=self._library)

    def preview(self) -> hornwork.Preview:
        """Say what the next `advance` would do and cost, without doing it."""
        return hornwork.preview(self._run, library=self._library)

    def show(self, name: str) -> dict[str, Any]:
        """Get an attempt, a judgment, a role's member, a version, or ATTEMPT:OUTPUT."""
        return vars(hornwork.show(self._run, name, library=self._library))

    def log(self, job: str | None = None, last: PositiveCount = 100) -> dict[str, Any]:
        """List the last events of the run, or of one job or template, oldest first."""
        return vars(hornwork.log(self._run, job, last=last, library=self._library))

    def diff(self, old: str, new: str | None = None) -> dict[str, Any]:
        """Compare two names that `show` takes, or one with the completion before it."""
        return vars(hornwork.diff(self._run, old, new, library=self._library))

    def _require_handout(self, attempt: str) -> Handout:
        open_handouts = {handout.attempt: handout for handout in self.status().open_attempts}
        if attempt not in open_handouts:
            hint = format_suggestion(attempt, open_handouts) if open_handouts else "None is open."
            raise InputError(f"{truncate_line(attempt)} is not an open attempt. {hint}")
        return open_handouts[attempt]


class OperatorTools:
    """The tools that overrule checks and verifiers, or change the plan."""

    def __init__(self, run: str, library: str | None) -> None:
        self._run, self._library = run, library

    def judge(
        self,
        roles: Names,
        outcome: Literal["accepted", "refused"],
        findings: str = "",
        scope: list[str] | None = None,
        overrides: list[str] | None = None,
        version: str | None = None,
        expected_version: str | None = None,
        text: str | None = None,
        by: str = "mcp",
    ) -> dict[str, list[JudgmentReport]]:
        """Accept or refuse the latest output of each role, as the operator.

        `findings` is given to the writer. `overrides` names the refusals that an acceptance ends.
        `version` judges an earlier output. Nothing is recorded unless the latest output starts
        with `expected_version`. `text` supplies a corrected version to accept.
        """
        reports = hornwork.judge(
            self._run,
            roles,
            outcome=outcome,
            findings=findings,
            scope=scope or (),
            overrides=overrides or (),
            version=version,
            expected_version=expected_version,
            content=None if text is None else text.encode(),
            by=by,
            library=self._library,
        )
        return {"judgments": reports}

    def waive(self, jobs: Names, reason: str) -> dict[str, list[str]]:
        """Let each job's last completion stand for its inputs as they are now."""
        return {"jobs": hornwork.waive(self._run, jobs, reason=reason, library=self._library)}

    def cancel(self, jobs: Names, reason: str = "") -> dict[str, list[str]]:
        """Give up instances of a template, so that their keys count as failed."""
        return {"jobs": hornwork.cancel(self._run, jobs, reason=reason, library=self._library)}

    def rerun(self, jobs: list[str] | None = None, failed: bool = False) -> dict[str, list[str]]:
        """Make jobs ready again, with a new count of retries. `failed` takes only failed ones."""
        return {"jobs": hornwork.rerun(self._run, jobs or (), failed=failed, library=self._library)}

    def amend(
        self, parameters: dict[str, str] | None = None, dry_run: bool = False
    ) -> dict[str, Any]:
        """Record the plan file as it is now as the run's next revision, or price that first."""
        return vars(
            hornwork.amend(self._run, None, parameters, dry_run=dry_run, library=self._library)
        )
