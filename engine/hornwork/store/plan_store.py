"""The stored revisions of a run's plan and type. Jobs and roles are decoded on demand.

`model.plan` is imported on first use: a call that finds nothing changed decodes no job.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from hornwork.errors import InputError
from hornwork.model import limits
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import KEY, split_key
from hornwork.store.database import Database
from hornwork.store.schema import (
    decode_with_checksum,
    encode_with_checksum,
    make_corruption_error,
)
from hornwork.text import format_suggestion, truncate_line

if TYPE_CHECKING:
    from hornwork.model.plan import Job, Plan, Role

RUN_ENTRIES = ("facts", "plan", "type", "jobs", "roles")
# The limit on the instances of one roster: five checked roles for each of `MAX_KEYS` keys.
MAX_ROSTER_JOBS = 10 * limits.MAX_KEYS
_MAX_CACHED_INSTANCES = 10_000


class JobSummary(NamedTuple):
    """The fields of a job that select it for the lists of jobs."""

    name: str
    each: str | None
    is_model: bool
    # Whether a judgment or coverage input can trigger it.
    is_gated: bool


def write_plan(
    database: Database,
    plan: Plan,
    run_id: str,
    started_in: str,
    parameter_directories: Mapping[str, str],
    revision: int = 1,
) -> None:
    """Store `plan` as `revision` of the run's declaration."""
    from hornwork.model.plan import encode_job, encode_role

    run = {
        "id": run_id,
        "plan": plan.name,
        "parameters": plan.parameters,
        "path": plan.path,
        "library": plan.library,
        "type_spec": plan.type_spec,
        "started_in": started_in,
        "parameter_directories": parameter_directories,
    }
    entries: list[tuple[str, str, object]] = [
        ("run", "facts", run),
        ("run", "plan", plan.text),
        ("run", "type", plan.type_text),
        ("run", "jobs", [_summarize_job(job) for job in plan.jobs.values()]),
        ("run", "roles", {role.name: role.each for role in plan.roles.values()}),
    ]
    entries += [("job", name, encode_job(job)) for name, job in plan.jobs.items()]
    entries += [("role", name, encode_role(role)) for name, role in plan.roles.items()]
    rows = ((revision, kind, name, *encode_with_checksum(value)) for kind, name, value in entries)
    with database.transaction():
        database.execute_many("INSERT INTO declarations VALUES (?, ?, ?, ?, ?)", rows)


def _summarize_job(job: Job) -> JobSummary:
    from hornwork.model.plan import ModelJob

    gate_kinds = (InputKind.JUDGMENT, InputKind.COVERAGE)
    is_gated = any(spec.kind in gate_kinds and not spec.order_only for spec in job.inputs.values())
    return JobSummary(job.name, job.each, isinstance(job, ModelJob), is_gated)


class PlanStore:
    """One revision of the declaration."""

    def __init__(self, database: Database, revision: int) -> None:
        self._database, self.revision = database, revision
        self._earlier_revisions: dict[int, PlanStore] = {}
        self._jobs: dict[str, Job | None] = {}
        self._last_valid_member: tuple[str, bytes] | None = None
        self._roles: dict[str, Role | None] = {}
        run = self._read_run_entry("facts")
        self.run_id: str = run["id"]
        self.plan_name: str = run["plan"]
        self.parameters: dict[str, str] = run["parameters"]
        self.plan_path: str = run["path"]
        self.initial_library: str = run["library"]
        self.type_spec: str = run["type_spec"]
        self.started_in: str = run["started_in"]
        # For each parameter that was given and is not a default, the working directory then.
        self.parameter_directories: dict[str, str] = run.get(
            "parameter_directories", dict.fromkeys(self.parameters, self.started_in)
        )

    def get_revision(self, revision: int) -> PlanStore:
        """Return this revision or an earlier one."""
        if revision == self.revision:
            return self
        if revision not in self._earlier_revisions:
            self._earlier_revisions[revision] = PlanStore(self._database, revision)
        return self._earlier_revisions[revision]

    def find_declaring_revision(self, name: str) -> PlanStore:
        """Return the last revision that has a job or role called `name`, or else this one."""
        revisions = map(self.get_revision, range(self.revision, 0, -1))
        return next((r for r in revisions if r.find_declared_job(name) or r.find_role(name)), self)

    @cached_property
    def plan_text(self) -> str:
        """The text of the plan file."""
        return str(self._read_run_entry("plan"))

    @cached_property
    def type_text(self) -> str:
        """The text of the type file."""
        return str(self._read_run_entry("type"))

    @cached_property
    def job_summaries(self) -> list[JobSummary]:
        """Each job or template, in the plan's order."""
        return list(map(JobSummary._make, self._read_run_entry("jobs")))

    @cached_property
    def role_rosters(self) -> dict[str, str | None]:
        """Each role in the type's order, with its roster if it is a template."""
        return dict(self._read_run_entry("roles"))

    @cached_property
    def roles(self) -> dict[str, Role]:
        """Each role or template by name."""
        return {role.name: role for role in self.iter_declared_roles()}

    def find_declared_job(self, name: str) -> Job | None:
        """Return the job, instance or template called `name`. Any key is accepted."""
        if name not in self._jobs:
            template, key = split_key(name)
            if key is None:
                from hornwork.model.plan import decode_job

                data = self._read_entry("job", name)
                if data is None and any(summary.name == name for summary in self.job_summaries):
                    raise make_corruption_error(f"The declaration of job {name}")
                self._jobs[name] = None if data is None else decode_job(data)
            else:
                if len(self._jobs) > _MAX_CACHED_INSTANCES:
                    self._jobs.clear()
                job = self.find_declared_job(template)
                self._jobs[name] = job.with_key(key) if job and job.each else None
        return self._jobs[name]

    def find_job(self, name: str) -> Job | None:
        """Return the job or instance called `name`; None for a template."""
        job = self._jobs.get(name) or self.find_declared_job(name)
        return None if job is None or (job.each and job.key is None) else job

    def require_job(self, name: str) -> Job:
        """Like `find_job`, but raises `InputError` instead of returning None."""
        if (job := self.find_job(name)) is None:
            names = (summary.name for summary in self.job_summaries)
            raise InputError(
                f"The run has no job {truncate_line(name)}. {format_suggestion(name, names)}"
            )
        return job

    def iter_declared_jobs(self) -> Iterator[Job]:
        """Yield each job or template, in the plan's order."""
        for summary in self.job_summaries:
            if job := self.find_declared_job(summary.name):
                yield job

    def find_role(self, name: str) -> Role | None:
        """Return the role, instance or template called `name`. Any key is accepted."""
        if name not in self._roles:
            template, key = split_key(name)
            if key is None:
                from hornwork.model.plan import decode_role

                data = self._read_entry("role", name)
                if data is None and name in self.role_rosters:
                    raise make_corruption_error(f"The declaration of role {name}")
                self._roles[name] = None if data is None else decode_role(data)
            else:
                if len(self._roles) > _MAX_CACHED_INSTANCES:
                    self._roles.clear()
                role = self.find_role(template)
                self._roles[name] = role.with_key(key) if role and role.each else None
        return self._roles[name]

    def require_role(self, name: str, *, templates: bool = False) -> Role:
        """Return the role `name`, or raise `InputError`. `templates` also accepts a template."""
        if (role := self.find_role(name)) is None:
            hint = format_suggestion(name, self.role_rosters)
            raise InputError(f"The run has no role {truncate_line(name)}. {hint}")
        if role.each and role.key is None and not templates:
            raise InputError(f"The role {name} is a template. Name one key, as in {name}[KEY].")
        return role

    def get_role_path(self, name: str) -> str:
        """Return the artifact path of the role `name`, without instantiating its template."""
        template, key = split_key(name)
        path = self.require_role(template, templates=True).path
        return path if key is None else path.replace(KEY, key)

    def iter_declared_roles(self) -> Iterator[Role]:
        """Yield each role or template, in the type's order."""
        return (self.require_role(name, templates=True) for name in self.role_rosters)

    def list_installation_errors(self, role: Role, data: bytes) -> list[str]:
        """Return each reason why the type does not allow `data` as the member of `role`."""
        if not role.choices and not role.roster:
            return []
        from hornwork.loader.members import find_installation_errors

        # A check validates a candidate, and its acceptance then validates the same bytes.
        if self._last_valid_member == (role.name, data):
            return []
        errors = find_installation_errors(role, data, self.roles if role.roster else {})
        if not (errors := errors or list(self._check_roster_job_limit(role, data))):
            self._last_valid_member = (role.name, bytes(data))
        return errors

    def _check_roster_job_limit(self, role: Role, data: bytes) -> Iterator[str]:
        from hornwork.loader.members import parse_roster

        template_count = sum(job.each == role.name for job in self.job_summaries)
        job_count = template_count and template_count * len(parse_roster(role, data).items)
        if job_count > MAX_ROSTER_JOBS:
            limit = f"the limit of {MAX_ROSTER_JOBS:,}"
            yield f"the roster gives {job_count:,} jobs, which is over {limit}."

    def _read_run_entry(self, name: str) -> Any:
        if (value := self._read_entry("run", name)) is None:
            raise make_corruption_error(f"The declaration of the run's {name}")
        return value

    def _read_entry(self, kind: str, name: str) -> Any:
        # Compare the key with the row itself, since a corrupt index may point to another row.
        statement = (
            "SELECT data, checksum FROM declarations "
            "WHERE +revision = ?1 AND +kind = ?2 AND +name = ?3 AND rowid = "
            "(SELECT rowid FROM declarations WHERE revision = ?1 AND kind = ?2 AND name = ?3)"
        )
        rows = (
            self._database.execute(statement, self.revision, kind, name)
            if name.isprintable()
            else []
        )
        for data, checksum in rows:
            return decode_with_checksum(data, checksum, f"The declaration of {kind} {name}")
        return None
