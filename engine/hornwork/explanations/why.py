"""Explains a job, an attempt or the run: builds its proof, and follows its cause across jobs."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise

from hornwork import scheduler as goals
from hornwork.datalog.prover import Atom, ProofNode, Prover
from hornwork.errors import InputError
from hornwork.executor.selection import is_template, require_current_job
from hornwork.explanations.proof_trees import ProofTreeBuilder, Step
from hornwork.explanations.remedies import Remedy, list_remedies
from hornwork.graphs import follow_chain
from hornwork.model.enums import RecordKind, RunCondition
from hornwork.model.identifiers import get_attempt_job, is_attempt_id
from hornwork.model.records import ABSENT
from hornwork.session import Session
from hornwork.text import format_count, format_suggestion, truncate_line
from hornwork.views.diff import diff_versions

# Limits of a short explanation, which is one without a `depth`.
_MAX_LINES, _MAX_REMEDIES, _MAX_LINKS, _MAX_REASONS = 26, 4, 4, 4


@dataclass(frozen=True)
class InputDiff:
    """An input whose change caused an attempt, with both versions."""

    input: str
    old: str
    new: str
    # None unless both versions are stored and are text.
    diff: list[str] | None


@dataclass(frozen=True)
class Explanation:
    """The cause of a job's state, of an attempt or of the run's condition, with its proof."""

    job: str | None
    # A job's state, an attempt's outcome, or the run's condition.
    state: str
    summary: str
    proof: Step
    attempt: str | None = None
    # The job at which the cause was found.
    cause: str | None = None
    remedies: list[Remedy] = field(default_factory=list)
    differences: list[InputDiff] = field(default_factory=list)
    # The number of publication blockers or reasons that a short proof omits.
    omitted: int = 0


def build_explanation(
    session: Session, name: str | None = None, *, depth: int | None = None, run: str | None = None
) -> Explanation:
    """Explain the job, role or attempt `name`, or the run. `run` is its path in the remedies."""
    explainer = _Explainer(session, depth, run or session.run_dir)
    # A template has no state of its own, but the run may be stopped at one.
    if name is None or (
        is_template(session, name) and name in dict(session.scheduler.list_run_stops())
    ):
        return explainer.explain_run()
    if is_attempt_id(name) or name.startswith(("operator+", "supply+")):
        return explainer.explain_attempt(name)
    declaration = session.declaration
    role = None if declaration.find_declared_job(name) else declaration.find_role(name)
    return explainer.explain_job(role.filler or name if role else name)


class _Explainer:
    """Selects the proofs and remedies that make up an `Explanation`."""

    def __init__(self, session: Session, depth: int | None, run: str) -> None:
        self._session, self._scheduler, self._run = session, session.scheduler, run
        self._prover = Prover(session.rules)
        self._builder = ProofTreeBuilder(self._prover, depth)

    def explain_job(self, name: str) -> Explanation:
        """Explain the state of a job, down to the root of the chain of jobs that block it."""
        builder, scheduler = self._builder, self._scheduler
        state = self._prove_state(require_current_job(self._session, name).name)
        chain = follow_chain(name, scheduler.get_blocking_job)
        root, link_count = chain[-1], len(chain) - 1
        proof = builder.build_tree(state, _MAX_LINES // 3 if link_count else _MAX_LINES)
        summary = builder.format_headline(state)
        if link_count:
            link_steps, root_state = self._make_link_steps(chain), self._prove_state(root)
            max_lines = _MAX_LINES - proof.count_steps() - len(link_steps)
            proof.steps += [*link_steps, builder.build_tree(root_state, max_lines, follows=True)]
            distance = f"{format_count(link_count, 'job')} upstream, " if link_count > 1 else ""
            summary = f"{proof.text} {distance}{builder.format_headline(root_state)}"
        remedies = self._collect_remedies(goals.JOB_REMEDY, [root])
        if not remedies and scheduler.get_condition() in (RunCondition.STOPPED, RunCondition.STUCK):
            remedies = self._collect_remedies(goals.ROLE_REMEDY, scheduler.list_missing_roles(root))
        return Explanation(
            job=name,
            state=str(state.atom.terms[1]),
            summary=summary,
            proof=proof,
            cause=root,
            remedies=self._limit_remedies(remedies),
        )

    def explain_attempt(self, attempt: str) -> Explanation:
        """Explain why an attempt was made."""
        records, builder = self._session.records, self._builder
        if records.find_judgment(attempt):
            hint = f"""Ask `hornwork query RUN 'holds("{attempt}")' --why`, or `hornwork show`."""
            raise InputError(f"{attempt} is a judgment. {hint}")
        if (record := records.find(attempt)) is None or not record.job:
            job = require_current_job(self._session, get_attempt_job(attempt)).name
            record_ids = (job_record.id for job_record in records.list_job_records(job))
            hint = format_suggestion(attempt, dict.fromkeys(filter(is_attempt_id, record_ids)))
            raise InputError(f"The run has no attempt {truncate_line(attempt)}. {hint}")
        all_causes = list(self._prover.iter_proofs(goals.ATTEMPT_CAUSE.make_atom(attempt)))
        causes = all_causes if builder.depth else all_causes[:_MAX_REASONS]
        proof = builder.build_tree(causes[0], 4)
        proof.steps += [builder.build_tree(node, 1, follows=True) for node in causes[1:]]
        changes = (tuple(map(str, node.atom.terms[1:])) for node in causes if node.holds)
        return Explanation(
            job=record.job,
            attempt=attempt,
            state="open" if record.kind == RecordKind.OPENED else record.kind,
            summary=proof.text,
            proof=proof,
            differences=[self._diff_input(name, old, new) for name, old, new in changes if name],
            omitted=len(all_causes) - len(causes),
        )

    def _diff_input(self, name: str, old: str, new: str) -> InputDiff:
        diff = None if ABSENT in (old, new) else diff_versions(self._session, old, new)
        return InputDiff(name, old, new, diff)

    def explain_run(self) -> Explanation:
        """Explain the run's condition, with each publication blocker that fits."""
        builder = self._builder
        condition_node = self._prover.prove(goals.CONDITION.make_atom())
        condition = RunCondition(str(condition_node.atom.terms[0]))
        max_lines = _MAX_LINES // 3 if builder.has_continuation(condition_node) else 2
        proof = builder.build_tree(condition_node, max_lines)
        causes = self._list_run_causes(condition, condition_node, proof)
        remedies = self._collect_remedies(goals.JOB_REMEDY, self._list_stopping_jobs())
        blockers = self._scheduler.list_publication_blockers(goals.RUN_VIEWER)
        omitted_count = len(blockers)
        max_lines = (_MAX_LINES - proof.count_steps()) // max(1, len(blockers))
        for blocker in blockers:
            if not builder.depth and proof.count_steps() + 3 > _MAX_LINES:
                break
            step, root = self._explain_blocker(blocker, max_lines, causes)
            proof.steps.append(step)
            omitted_count -= 1
            if condition == RunCondition.STUCK:
                job_remedies = self._collect_remedies(goals.JOB_REMEDY, [root] if root else [])
                remedies += job_remedies or self._collect_remedies(goals.ROLE_REMEDY, blocker[:1])
        if condition == RunCondition.STUCK and not remedies:
            remedies = self._collect_remedies(goals.ROLE_REMEDY, (role for role, *_ in blockers))
            remedies = remedies or self._collect_remedies(goals.FALLBACK_REMEDY, [condition.value])
        summary = builder.format_headline(condition_node)
        if causes:
            opening = f"{summary} But" if condition == RunCondition.PUBLISHABLE else proof.text
            summary = f"{opening} {causes[0]}"
        return Explanation(
            job=None,
            state=condition.value,
            summary=summary,
            proof=proof,
            remedies=self._limit_remedies(remedies),
            omitted=omitted_count,
        )

    def _list_run_causes(self, condition: RunCondition, node: ProofNode, proof: Step) -> list[str]:
        """List the causes of `condition`, most important first, and add their steps to `proof`."""
        builder = self._builder
        stops = (self._find_derivation(goal.make_atom()) for goal in (goals.RUN_STOP, goals.HALTED))
        causes = [builder.format_headline(stop) for stop in stops if stop]
        if condition == RunCondition.STOPPED:
            causes.append(builder.format_cause(node, continues=True))
        for cycle_goal in (goals.DEADLOCK, goals.IN_JUDGMENT_CYCLE):
            causes[:0] = self._append_if_true(cycle_goal, proof)
        self._append_if_true(goals.DROPPED, proof)
        if condition == RunCondition.PUBLISHABLE:
            causes += self._append_if_true(goals.ACTIVE, proof)
        return causes

    def _find_derivation(self, atom: Atom) -> ProofNode | None:
        return next(self._prover.iter_derivations(atom), None)

    def _append_if_true(self, goal: goals.Goal, proof: Step) -> list[str]:
        """If `goal` holds, add a one-line step for it to `proof`, and return that step's text."""
        if (node := self._find_derivation(goal.make_atom())) is None:
            return []
        proof.steps.append(self._make_summary_step(node))
        return [proof.steps[-1].text]

    def _make_summary_step(self, node: ProofNode) -> Step:
        step = self._builder.build_tree(node, 1, follows=True)
        return replace(step, text=self._builder.format_headline(node))

    def _list_stopping_jobs(self) -> list[str]:
        scheduler = self._scheduler
        waiting_job = scheduler.find_active_job() if scheduler.is_deadlocked() else None
        cycle_jobs = filter(None, (waiting_job, scheduler.find_job_in_judgment_cycle()))
        stops = (*scheduler.list_run_stops(), *scheduler.list_halts())
        failed_key_jobs = (
            self._session.declaration.require_role(role).filler
            for role in scheduler.list_dropped_roles()
        )
        return [
            *scheduler.get_failures(),
            *(job for job, _ in stops),
            *cycle_jobs,
            *filter(None, failed_key_jobs),
        ]

    def _explain_blocker(
        self, blocker: tuple[str, str, str], max_lines: int, causes: list[str]
    ) -> tuple[Step, str | None]:
        """Return a publication blocker's proof and root job, and add a new cause to `causes`."""
        builder = self._builder
        node = self._prover.prove(goals.ROLE_BLOCKER.make_atom(goals.RUN_VIEWER, *blocker))
        if (awaited := self._find_derivation(goals.AWAITS.make_atom(blocker[0]))) is None:
            causes.append(builder.format_headline(node))
            return builder.build_tree(node, max(3, max_lines), follows=True), None
        if max_lines > 5 and builder.has_continuation(node):
            step = builder.build_tree(node, max_lines - 2, follows=True)
        else:
            step = self._make_summary_step(node)
        step.steps.append(builder.make_step(awaited, follows=True))
        root = follow_chain(str(awaited.atom.terms[1]), self._scheduler.get_blocking_job)[-1]
        if (cause := builder.format_headline(root_state := self._prove_state(root))) not in causes:
            causes.append(cause)
            step.steps.append(self._make_summary_step(root_state))
        return step, root

    def _prove_state(self, job: str) -> ProofNode:
        return self._prover.prove(goals.STATE.make_atom(job))

    def _make_link_steps(self, chain: list[str]) -> list[Step]:
        """Return a step for each link of `chain`. A short proof omits the middle links."""
        links = [goals.BLOCKED_BY.make_atom(job, blocker) for job, blocker in pairwise(chain)]
        skipped_count = 0 if self._builder.depth else max(0, len(links) - _MAX_LINKS)
        middle = _MAX_LINKS // 2
        del links[middle : middle + skipped_count]
        steps = [self._builder.make_step(self._prover.prove(link), follows=True) for link in links]
        if skipped_count:
            steps[middle].skipped = skipped_count
        return steps

    def _collect_remedies(self, goal: goals.Goal, names: Iterable[str]) -> list[Remedy]:
        remedies: list[Remedy] = []
        for name in dict.fromkeys(names):
            remedies += list_remedies(self._session, self._prover, self._run, goal.make_atom(name))
            if len(remedies) >= _MAX_REMEDIES and not self._builder.depth:
                break
        return remedies

    def _limit_remedies(self, remedies: list[Remedy]) -> list[Remedy]:
        # One new run serves every job that needs it, so its text is not part of its identity.
        distinct = {(*r.command, "" if r.then else r.text): r for r in remedies}
        return list(distinct.values())[: None if self._builder.depth else _MAX_REMEDIES]
