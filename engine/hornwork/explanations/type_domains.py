"""The values of each parameter type in a run, for queries that leave a key unbound."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

from hornwork.datalog.syntax import Predicate, Term, Variable
from hornwork.errors import InputError
from hornwork.facts.addresses import get_subject, make_address
from hornwork.model.enums import InputKind, Outcome, RunCondition
from hornwork.model.identifiers import get_key
from hornwork.model.plan import Job, Role
from hornwork.model.records import ITSELF, OPERATOR, Record
from hornwork.scheduler import RUN_VIEWER
from hornwork.session import Session
from hornwork.text import format_suggestion, truncate_line

# A parameter's name in a declaration determines its type.
_PARAMETERS_BY_TYPE = {
    "job": "Job Other Producer Writer",
    "judge": "Judge",
    "viewer": "Viewer",
    "role": "Role Decider Roster Template Verifier",
    "subject": "Subject",
    "record": "Record Attempt",
    "judgment": "Judgment Refusal Earlier",
    "path": "Path",
    "version": "Version Listing Against",
    "key": "Key",
    "topic": "Relation Topic",
    "field": "Field",
    "constant": "Outcome Stage Fold Condition",
}
_TYPES = {name: type_ for type_, names in _PARAMETERS_BY_TYPE.items() for name in names.split()}
# An input's name, kind and address, which are enumerated together.
_INPUT_PARAMETERS = ("Input", "Kind", "Name")
# Rules derive conclusions from absent facts, so a value of these types must exist in the run.
_CHECKED_TYPES = ("job", "judge", "viewer", "role", "record", "judgment")
_CONSTANTS = (*Outcome, "open", "ready", "strict", "outcome", RunCondition.STUCK)


class TypeDomains:
    """Lists and checks the values that a predicate's keys can take in one run."""

    def __init__(self, session: Session) -> None:
        self._session, self._scheduler = session, session.scheduler
        self._domains: dict[str, dict[str, None]] = {}
        self._enumerators: dict[str, Callable[[], Iterable[str]]] = {
            "job": self._scheduler.list_jobs,
            "subject": lambda: [get_subject(job) for job in self._jobs.values() if job.outputs],
            "judge": lambda: [OPERATOR, *self._jobs],
            "viewer": lambda: [RUN_VIEWER, *filter(self._scheduler.has_coverage_input, self._jobs)],
            "role": self._list_roles,
            "record": lambda: (record.id for record in self._records),
            "judgment": lambda: (j.id for record in self._records for j in record.judgments),
            "path": self._iter_paths,
            "version": self._iter_versions,
            "key": lambda: filter(None, map(get_key, (*self._jobs, *self._list_roles()))),
            "topic": lambda: [ITSELF, *(r.name for role in self._roles for r in role.relations)],
            "field": lambda: (field for role in self._roles for field in role.choices),
            "constant": lambda: map(str, _CONSTANTS),
        }

    def list_values(
        self, predicate: Predicate, parameter: str, bound: Mapping[str, Term]
    ) -> list[str]:
        """List the values of `parameter` that are consistent with the `bound` keys."""
        if parameter not in (*_TYPES, *_INPUT_PARAMETERS):
            raise InputError(f"Give a value for {parameter} of {predicate.name}.")
        # A predicate declared `over` a domain is defined only on that domain.
        evaluator, last_key = self._scheduler.evaluator, predicate.key_count - 1
        over = evaluator.rule_set.predicates.get(predicate.over or "")
        if over and not over.key_count and parameter == predicate.parameters[last_key]:
            return [row[0] for row in evaluator.query_rows(over.name)]
        if parameter in _INPUT_PARAMETERS:
            return self._list_input_values(parameter, bound)
        if parameter == "Version" and "Role" in bound:
            return list(self._versions_by_role.get(str(bound["Role"]), ()))
        return list(self._get_domain(_TYPES[parameter]))

    def is_known_value(self, parameter: str, term: Term) -> bool:
        """Return False if `term` names a job, role or record that the run does not have."""
        type_name = _TYPES.get(parameter)
        if type_name not in _CHECKED_TYPES or isinstance(term, Variable):
            return True
        return term in self._get_domain(type_name)

    def check_names(self, predicate: Predicate, terms: Iterable[Term]) -> None:
        """Raise `InputError` if a key among `terms` is not a known value."""
        keys = predicate.parameters[: predicate.key_count]
        for parameter, term in zip(keys, terms, strict=False):
            if not self.is_known_value(parameter, term):
                type_name = _TYPES[parameter]
                hint = format_suggestion(str(term), self._get_domain(type_name))
                raise InputError(f"The run has no {type_name} {truncate_line(str(term))}. {hint}")

    def expand_version(self, term: Term) -> Term:
        """Expand the 12-digit prefix of a version, as explanations print it."""
        if isinstance(term, str) and re.fullmatch("[0-9a-f]{12}", term):
            return next((v for v in self._iter_versions() if v.startswith(term)), term)
        return term

    def _get_domain(self, type_name: str) -> dict[str, None]:
        if type_name not in self._domains:
            self._domains[type_name] = dict.fromkeys(self._enumerators[type_name]())
        return self._domains[type_name]

    def _list_input_values(self, parameter: str, bound: Mapping[str, Term]) -> list[str]:
        reader = bound.get("Job") or self._jobs_by_record.get(str(bound.get("Record")))
        jobs = self._jobs.values() if reader is None else [self._jobs.get(str(reader))]
        rows = (
            {"Input": name, "Kind": str(spec.kind), "Name": make_address(job.name, name, spec)}
            for job in filter(None, jobs)
            for name, spec in job.inputs.items()
        )
        matches = (row for row in rows if all(bound.get(k, v) == v for k, v in row.items()))
        return list(dict.fromkeys(row[parameter] for row in matches))

    @cached_property
    def _jobs(self) -> dict[str, Job]:
        require_job = self._session.declaration.require_job
        return {name: require_job(name) for name in self._scheduler.list_jobs()}

    @cached_property
    def _roles(self) -> list[Role]:
        require_role = self._session.declaration.require_role
        return [require_role(name, templates=True) for name in self._list_roles()]

    @cached_property
    def _records(self) -> list[Record]:
        return list(self._session.records.iter_records_after())

    @cached_property
    def _jobs_by_record(self) -> dict[str, str]:
        return {record.id: record.job for record in self._records}

    @cached_property
    def _versions_by_role(self) -> dict[str, dict[str, None]]:
        versions: dict[str, dict[str, None]] = {}
        for record in self._records:
            job = self._jobs.get(record.job)
            if job and job.role and (version := record.outputs.get(job.outputs[0])):
                versions.setdefault(job.role, {})[version] = None
        return versions

    def _list_roles(self) -> list[str]:
        rosters = self._session.declaration.role_rosters
        return [*self._scheduler.list_roles(), *(name for name in rosters if rosters[name])]

    def _iter_paths(self) -> Iterator[str]:
        for job in self._jobs.values():
            for name, spec in job.inputs.items():
                if spec.kind == InputKind.FILE:
                    yield make_address(job.name, name, spec)

    def _iter_versions(self) -> Iterator[str]:
        yield ITSELF
        for record in self._records:
            yield from (*record.outputs.values(), *record.pins.values())
