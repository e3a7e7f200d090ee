"""Typed queries over the rules. No module above this one names a predicate.

Each query repeats its predicate's declaration, and `Scheduler.validate` compares the two.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

from hornwork.datalog.goals import ALL, FIRST
from hornwork.errors import RuleError
from hornwork.model.enums import JobState, RunCondition
from hornwork.model.identifiers import describe_address

if TYPE_CHECKING:
    from hornwork.datalog.evaluator import Evaluator
    from hornwork.datalog.prover import Atom
    from hornwork.datalog.syntax import Rows, RuleSet, Term
    from hornwork.facts.registry import FactRegistry
    from hornwork.facts.reuse import ReuseRequest

# The viewer whose publication blockers are those of the whole run.
RUN_VIEWER = "the run"
_Keys = ParamSpec("_Keys")
_Result = TypeVar("_Result")
_goals: list[Goal] = []


class Goal:
    """A predicate that Python names, given as `name(Key, ...; Column, ...)`."""

    def __init__(self, signature: str, scan_mode: str | None = None) -> None:
        self.name, _, self._parameters = signature.removesuffix(")").partition("(")
        self._scan_suffix = (scan_mode,) if scan_mode else ()
        _goals.append(self)

    def make_atom(self, *terms: Term) -> Atom:
        """Return the atom, for the prover, that has `terms` first and `_` in the other columns."""
        from hornwork.datalog.prover import Atom
        from hornwork.datalog.syntax import ANY

        return Atom(self.name, (*terms, *[ANY] * (sum(self._count_parameters()) - len(terms))))

    def validate(self, rule_set: RuleSet) -> None:
        """Raise `RuleError` unless `rule_set` declares this predicate with the same arity."""
        usage = f"scheduler.py uses {self.name}({self._parameters})"
        if (predicate := rule_set.predicates.get(self.name)) is None:
            raise RuleError(f"{usage}, which no rule file declares.")
        location = f"{predicate.file}:{predicate.line}"
        counts = (predicate.key_count, len(predicate.parameters) - predicate.key_count)
        if counts != self._count_parameters():
            raise RuleError(f"{usage}, but {location} declares (keys, columns) as {counts}.")
        if self._scan_suffix and not predicate.over:
            raise RuleError(f"{usage} in a scan, but {location} declares no `over` domain.")

    def _count_parameters(self) -> tuple[int, int]:
        keys, _, columns = self._parameters.replace(",", " ").partition(";")
        return len(keys.split()), len(columns.split())


class Query(Goal, Generic[_Keys, _Result]):
    """A `Scheduler` method that evaluates a goal for its keys, and converts the rows."""

    def __init__(
        self, signature: str, convert: Callable[[Any], Any], scan_mode: str | None = None
    ) -> None:
        super().__init__(signature, scan_mode)
        self._convert = convert

    def __set_name__(self, owner: type, attribute: str) -> None:
        self._attribute = attribute

    def __get__(self, scheduler: Scheduler, owner: type) -> Callable[_Keys, _Result]:
        query_rows, convert = scheduler.evaluator.query_rows, self._convert
        name, suffix = self.name, self._scan_suffix
        method: Any = lambda *keys: convert(query_rows(name, *keys, *suffix))  # noqa: E731
        vars(scheduler)[self._attribute] = method
        return method  # type: ignore[no-any-return]


def _get_value(rows: Rows) -> Any:
    return rows[0][0] if rows else None


def _list_values(rows: Rows) -> list[Any]:
    return [row[0] for row in rows]


def _map_rows(rows: Rows) -> dict[Any, Any]:
    return {row[0]: row[1:] for row in rows}


def _map_states(rows: Any) -> dict[str, JobState]:
    states = {state.value: state for state in JobState}
    return {job: states[state] for job, state in rows}


class Scheduler:
    """The rules' conclusions about one run. With `ALL` or `FIRST`, the last key is scanned."""

    def __init__(self, evaluator: Evaluator[FactRegistry]) -> None:
        self.evaluator = evaluator

    def validate(self) -> None:
        """Raise `RuleError` if the rule files disagree with these queries or with the facts."""
        from hornwork.facts.registry import validate_facts

        validate_facts(rule_set := self.evaluator.rule_set)
        for goal in _goals:
            goal.validate(rule_set)

    # Jobs and roles
    list_jobs: Query[[], list[str]] = Query("job(; Job)", _list_values)
    list_model_jobs: Query[[], list[str]] = Query("model_jobs(; Job)", _list_values)
    list_roles: Query[[], list[str]] = Query("role(; Role)", _list_values)
    list_keys: Query[[str], list[str]] = Query("listed(Roster; Key)", _list_values)
    list_relations: Query[[str], list[str]] = Query("relation(Role; Name, Other)", _list_values)
    list_triggers: Query[[str], list[str]] = Query("trigger(Job; Input, Kind, Name)", _list_values)
    is_left_out: Query[[str], bool] = Query("left_out(Role)", bool)
    is_version_refused: Query[[str, str], bool] = Query(
        "version_refused(Role, Version; Refusal)", bool
    )
    has_coverage_input: Query[[str], bool] = Query("reads_coverage(Job; Input)", bool)

    # What the executor does next
    find_job_to_run: Query[[], str | None] = Query("to_run(Job)", _get_value, FIRST)
    find_job_to_hand_out: Query[[], str | None] = Query("to_hand_out(Job)", _get_value, FIRST)
    is_open_limit_reached: Query[[], bool] = Query("open_limit_reached()", bool)
    list_jobs_to_reuse: Query[[str], list[str]] = Query("to_reuse(Coordinator; Job)", _list_values)
    list_jobs_to_waive: Query[[], list[str]] = Query("waived_by_amendment(Job)", _list_values, ALL)
    list_dry_run_checks: Query[[str], list[str]] = Query("dry_run_check(Role; Job)", _list_values)

    # What drive does next
    find_job_to_launch: Query[[], str | None] = Query("to_launch(Job)", _get_value, FIRST)
    is_call_permitted: Query[[str], bool] = Query("call_permitted(Job)", bool)
    is_parked: Query[[str], bool] = Query("parked(Job)", bool)
    is_out_of_relaunches: Query[[str], bool] = Query("out_of_relaunches(Job)", bool)
    is_exhausted: Query[[str], bool] = Query("exhausted(Job)", bool)
    has_open_roster: Query[[str], bool] = Query("has_open_roster(Job)", bool)
    get_closing_cause: Query[[str], str | None] = Query("closing_cause(Job; Cause)", _get_value)
    is_over_budget: Query[[str], bool] = Query("over_budget(Job)", bool)

    # Versions
    get_version: Query[[str, str], str | None] = Query("version(Kind, Name; Version)", _get_value)
    get_member: Query[[str], str | None] = Query("member(Role; Version)", _get_value)
    get_latest_output: Query[[str], str | None] = Query("latest_output(Job; Version)", _get_value)
    get_artifact_files: Query[[], dict[str, tuple[str, str]]] = Query(
        "in_artifact(Role; Version, Path)", _map_rows, ALL
    )
    get_key_outcomes: Query[[str], dict[str, tuple[str, str]]] = Query(
        "outcome(Template, Key; Status, Version)", _map_rows, ALL
    )

    # Attempts
    get_current_completion: Query[[str], str | None] = Query(
        "current_completion(Job; Attempt)", _get_value
    )
    has_cause: Query[[str], bool] = Query("has_cause(Attempt)", bool)
    is_unchanged_answer: Query[[str], bool] = Query("unchanged_answer(Attempt)", bool)
    list_changed_files: Query[[str], list[tuple[str, str]]] = Query(
        "attempt_input_changed(Job; Attempt, Path)", list
    )
    is_attempt_limit_reached: Query[[str], bool] = Query("attempt_limit_reached(Job)", bool)
    list_failure_causes: Query[[str], list[str]] = Query("failure_cause(Job; Cause)", _list_values)
    # A limit of 0 means that the job has no `max-attempts`.
    get_attempt_counts: Query[[], dict[str, tuple[int, int]]] = Query(
        "attempts_used(Job; Count, Limit)", _map_rows, ALL
    )

    # Judgments
    get_refusal: Query[[str], str | None] = Query("refusal(Job; Refusal)", _get_value)
    get_matching_judgment: Query[[str], str | None] = Query("matching(Name; Judgment)", _get_value)
    is_holding: Query[[str], bool] = Query("holds(Judgment)", bool)
    is_superseded: Query[[str], bool] = Query("superseded(Refusal)", bool)
    is_installing: Query[[str], bool] = Query("installs(Judgment; Role, Version)", bool)
    is_valid_for: Query[[str, str], bool] = Query("acceptance_valid_for(Viewer, Judgment)", bool)
    is_waived_by_acceptance: Query[[str, str], bool] = Query(
        "acceptance_waives(Role, Version; Job)", bool
    )
    get_unanswered_veto: Query[[str, str], str | None] = Query(
        "unanswered_veto(Role, Version; Refusal)", _get_value
    )
    get_newest_acceptance: Query[[str, str, str, str], str | None] = Query(
        "newest_acceptance(Role, Version, Topic, Against; Judgment)", _get_value
    )
    get_earlier_claim: Query[[str, str], str | None] = Query(
        "same_claim_before(Judgment, Topic; Earlier)", _get_value
    )
    list_role_refusals: Query[[str], list[str]] = Query(
        "refusal_in_force(Role; Refusal)", _list_values
    )

    # Status
    get_condition: Query[[], RunCondition] = Query(
        "condition(; Condition)", lambda rows: RunCondition(_get_value(rows))
    )
    is_publishable: Query[[], bool] = Query("publishable()", bool)
    get_state: Query[[str], JobState] = Query(
        "state(Job; State)", lambda rows: JobState(_get_value(rows))
    )
    get_states: Query[[], dict[str, JobState]] = Query("state(Job; State)", _map_states, ALL)
    get_failures: Query[[], dict[str, str]] = Query("visible_failure(Job; Attempt)", dict, ALL)
    list_dropped_roles: Query[[], list[str]] = Query("dropped(Role)", _list_values, ALL)
    list_refusals: Query[[], list[tuple[str, str]]] = Query(
        "refusal_in_force(Role; Refusal)", list, ALL
    )
    list_output_refusals: Query[[], list[tuple[str, str]]] = Query(
        "output_refusal(Job; Refusal)", list, ALL
    )
    list_pending_approvals: Query[[], list[tuple[str, str, str, str]]] = Query(
        "awaiting_approval(Job; Subject, Version, Text)", list, ALL
    )
    get_unresolved_problems: Query[[], dict[str, str]] = Query(
        "unresolved_problem(Job; Attempt)", dict, ALL
    )
    list_stale_acceptances: Query[[], list[tuple[str, str]]] = Query(
        "stale_acceptance(Role; Judgment)", list, ALL
    )
    list_historical_bases: Query[[], list[tuple[str, str]]] = Query(
        "historical_basis(Role; Judgment)", list, ALL
    )
    list_replaced_members: Query[[str], list[tuple[str, str]]] = Query(
        "replaced_member(Judgment; Handed, Version)", list
    )
    list_publication_blockers: Query[[str], list[tuple[str, str, str]]] = Query(
        "publication_blocker(Viewer, Role; Blocker, Detail)", list, ALL
    )
    list_claims: Query[[str], list[tuple[str, str, str, str, str]]] = Query(
        "claim(Viewer, Role; Relation, Subject, Version, Against)", list, ALL
    )

    # Stops. `executor/stops.py` turns these into `Stop` objects.
    list_halts: Query[[], list[tuple[str, str]]] = Query("halted(Job; Kind)", list, ALL)
    is_deadlocked: Query[[], bool] = Query("deadlock()", bool)
    list_run_stops: Query[[], list[tuple[str, str]]] = Query("run_stop(; Job, Kind)", list)
    list_call_stops: Query[[], list[tuple[str, str]]] = Query("call_stop(; Job, Kind)", list)
    get_failure_stop_kind: Query[[str], str | None] = Query("failure_stop(Job; Kind)", _get_value)
    get_pre_run_stop_kind: Query[[str], str | None] = Query("pre_run_stop(Job; Kind)", _get_value)
    get_wait_stop_kind: Query[[], str | None] = Query("wait_stop(; Kind)", _get_value)
    find_active_job: Query[[], str | None] = Query("active(Job)", _get_value, FIRST)
    find_job_in_judgment_cycle: Query[[], str | None] = Query(
        "in_judgment_cycle(Job)", _get_value, FIRST
    )
    get_awaited_ready_job: Query[[str], str | None] = Query(
        "waits_for_ready_job(Job; Producer)", _get_value
    )
    list_judgment_dependencies: Query[[str], list[str]] = Query(
        "judgment_depends_on(Job; Other)", _list_values
    )

    # Explanations
    get_blocking_job: Query[[str], str | None] = Query("blocked_by(Job; Other)", _get_value)
    list_missing_roles: Query[[str], list[str]] = Query(
        "missing_role_input(Job; Role)", _list_values
    )
    get_next_actions: Query[[], dict[str, str]] = Query("next_action(Job; Action)", dict, ALL)
    list_resource_dependencies: Query[[], list[tuple[str, str, str]]] = Query(
        "depends_on_resource(Job; Resource, Name)", list, ALL
    )
    list_affected_resources: Query[[str], list[tuple[str, str]]] = Query(
        "may_affect(Job; Resource, Name)", list
    )

    # Reuse
    is_reuse_allowed: Query[[str], bool] = Query("reuse_allowed(Job)", bool)
    is_output_refused: Query[[str, str], bool] = Query(
        "output_refused(Job, Version; Refusal)", bool
    )
    list_reusable_attempts: Query[[str], list[tuple[str, str]]] = Query(
        "reusable(Job; Attempt, Version)", list
    )
    list_reuse_misses: Query[[str], list[tuple[str, str]]] = Query(
        "reuse_miss(Job; Miss, Detail)", list
    )
    list_open_decisions: Query[[str], list[tuple[str, str, str, str, str]]] = Query(
        "decision_open(Job; Decision, Subject, Version, Findings, Refusal)", list
    )
    list_decisions: Query[[str, str], list[tuple[str, str, str]]] = Query(
        "decision_made(Job, Version; Decision, Findings, Judgment)", list
    )

    def describe(self, goal: Goal, *terms: str) -> str:
        """Return the message of the first rule that concludes `goal` for `terms`."""
        from hornwork.datalog.messages import format_message
        from hornwork.datalog.prover import Prover

        node = Prover(self.evaluator).prove(goal.make_atom(*terms))
        return format_message(self.evaluator.rule_set, node, describe_address)

    def set_reuse_request(self, request: ReuseRequest) -> None:
        """Set the hand-out that the reuse queries compare with this run."""
        self.evaluator.facts.reuse.request = request

    def render_item(self, address: str, roster: str) -> bytes:
        """Return the bytes of the item input at `address`, from the member of `roster`."""
        supplier = self.evaluator.facts.documents
        return supplier.render_item(address, self.get_member(roster) or "") or b""

    def render_coverage(self, viewer: str) -> bytes:
        """Return the bytes of the coverage input of the job `viewer`."""
        supplier = self.evaluator.facts.aggregates
        return bytes(self.evaluator.run_task(lambda: supplier.render_coverage(viewer)))

    def render_fold(self, template: str) -> bytes:
        """Return the bytes of a fold input over the role `template`."""
        supplier = self.evaluator.facts.aggregates
        return bytes(self.evaluator.run_task(lambda: supplier.render_fold(template)))


# The goals at which proofs start.
CLOSING_CAUSE = Goal("closing_cause(Job; Cause)")
OVER_BUDGET = Goal("over_budget(Job)")
WAIVED_BY_AMENDMENT = Goal("waived_by_amendment(Job)")
CONDITION = Goal("condition(; Condition)")
STATE = Goal("state(Job; State)")
READY = Goal("ready(Job)")
DUE = Goal("due(Job)")
ACTIVE = Goal("active(Job)")
HALTED = Goal("halted(Job; Kind)")
RUN_STOP = Goal("run_stop(; Job, Kind)")
CALL_STOP = Goal("call_stop(; Job, Kind)")
PRE_RUN_STOP = Goal("pre_run_stop(Job; Kind)")
WAIT_STOP = Goal("wait_stop(; Kind)")
DEADLOCK = Goal("deadlock()")
IN_JUDGMENT_CYCLE = Goal("in_judgment_cycle(Job)")
DROPPED = Goal("dropped(Role)")
ROLE_BLOCKER = Goal("role_blocker(Viewer, Role; Blocker, Detail)")
AWAITS = Goal("awaits(Role; Job)")
BLOCKED_BY = Goal("blocked_by(Job; Other)")
ATTEMPT_CAUSE = Goal("attempt_cause(Attempt; Input, Old, New)")
NEXT_ACTION = Goal("next_action(Job; Action)")
JOB_REMEDY = Goal("job_remedy(Job; Action, Subject, Version, Detail)")
ROLE_REMEDY = Goal("role_remedy(Role; Action, Subject, Version, Detail)")
FALLBACK_REMEDY = Goal("fallback_remedy(Condition; Action, Subject, Version, Detail)")
