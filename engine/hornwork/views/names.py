"""Resolves a name that a user types to a version, a judgment or a record."""

from collections.abc import Iterator

from hornwork.errors import InputError
from hornwork.model.identifiers import format_attempt_id, get_attempt_job, split_key
from hornwork.model.records import ABSENT, Judgment, Record
from hornwork.text import format_suggestion, truncate_line
from hornwork.views.reader import RunReader

# A version is its digest, or `absent`.
NameTarget = str | Judgment | Record


def resolve_name(reader: RunReader, name: str) -> NameTarget:
    """Return what `name` identifies. Raises `InputError` with a suggestion if nothing."""
    target = (
        reader.records.find_judgment(name)
        or reader.records.find(name)
        or _resolve_attempt_part(reader, name)
        # Versions come last: a job name such as `added` is also valid hexadecimal.
        or _resolve_job_or_role(reader, name)
        or reader.versions.find_by_prefix(name)
    )
    if target is None:
        raise InputError(_format_unknown_name(reader, name))
    return target


def resolve_version(reader: RunReader, name: str) -> str:
    """Return a judgment's findings, or the primary output of an attempt or a job."""
    target = resolve_name(reader, name)
    if isinstance(target, Record) and target.job == name:
        target = require_last_completion(reader, name)
    if isinstance(target, Judgment):
        return target.findings
    return target if isinstance(target, str) else get_primary_output(reader, target)


def get_primary_output(reader: RunReader, record: Record) -> str:
    """Return the version of the primary output of `record`."""
    job = reader.declaration.get_revision(record.revision).find_job(record.job)
    if job is None or not job.outputs or job.outputs[0] not in record.outputs:
        raise InputError(f"{record.id} has no primary output. {_suggest_parts(record, '')}")
    return record.outputs[job.outputs[0]]


def require_last_completion(reader: RunReader, job: str) -> Record:
    """Return the last completion of `job`. Raises `InputError` if it has none."""
    if (completion := next(reader.records.iter_completions(job), None)) is None:
        raise InputError(f"{job} has completed no attempt. `hornwork log` lists what it has done.")
    return completion


def read_stored_content(reader: RunReader, version: str, name: str) -> bytes:
    """Return the bytes of `version`. `name` is how an error refers to it."""
    if version == ABSENT:
        raise InputError(f"{truncate_line(name)} was absent.")
    if not reader.versions.has_version(version):
        explanation = "The run stores only the digest of a file input."
        subject = f"The bytes of {truncate_line(name)}, {version[:12]},"
        raise InputError(f"{subject} are not stored. {explanation}")
    return reader.versions.read(version)


def _resolve_job_or_role(reader: RunReader, name: str) -> NameTarget | None:
    """Return a job's last attempt, or a role's member."""
    declaration = reader.declaration.find_declaring_revision(name)
    if (job := declaration.find_declared_job(name)) is not None:
        if job.each and job.key is None:
            hint = format_suggestion(name + "[", reader.records.list_recorded_instances(name))
            raise InputError(f"{name} is a template, so name an instance. {hint}")
        if opened := reader.records.get_head(name).opened:
            return reader.records.get(format_attempt_id(name, opened))
        if job.key is None:
            raise InputError(f"{name} has made no attempt. `hornwork why` says what it waits for.")
    elif declaration.find_role(name) is not None:
        role = declaration.require_role(name)
        if (member := reader.scheduler.get_member(role.name)) is None:
            raise InputError(f"The role {name} has no member. {role.filler} is the job to fill it.")
        return member
    return None


def _resolve_attempt_part(reader: RunReader, name: str) -> str | None:
    """Resolve `ATTEMPT:NAME` or `JOB:NAME` to an output, else a note, else an input."""
    owner, colon, part = name.rpartition(":")
    if not colon:
        return None
    record = reader.records.find(owner)
    if record is None and reader.declaration.find_job(owner) is not None:
        record = require_last_completion(reader, owner)
    if record is None:
        raise InputError(_format_unknown_name(reader, owner))
    job = reader.declaration.get_revision(record.revision).find_job(record.job)
    absent_outputs = dict.fromkeys(job.outputs if job else (), ABSENT)
    if (version := (absent_outputs | dict(_iter_part_versions(record))).get(part)) is None:
        raise InputError(
            f"{record.id} has no {truncate_line(part)}. {_suggest_parts(record, part)}"
        )
    return version


def _iter_part_versions(record: Record) -> Iterator[tuple[str, str]]:
    """Yield each part under its plain name, where a later one wins, and its qualified name."""
    for kind, versions in (
        ("input", record.pins),
        ("note", record.notes),
        ("output", record.outputs),
    ):
        for name, version in versions.items():
            yield from ((name, version), (f"{kind}/{name}", version))


def _suggest_parts(record: Record, part: str) -> str:
    names = dict.fromkeys((*record.outputs, *record.notes, *record.pins))
    return format_suggestion(f"{record.id}:{part}", [f"{record.id}:{name}" for name in names])


def _format_unknown_name(reader: RunReader, name: str) -> str:
    message = (
        f"The run has no attempt, judgment, job, role or stored version {truncate_line(name)}."
    )
    declaration, job = reader.declaration, get_attempt_job(name)
    if declaration.find_job(job) and (records := reader.records.list_job_records(job)):
        ids = [record.id for record in records]
        ids += [judgment.id for record in records for judgment in record.judgments]
        return f"{message} {format_suggestion(name, dict.fromkeys(ids))}"
    template, key = split_key(job)
    if key is not None and declaration.find_declared_job(template):
        return (
            f"{message} {format_suggestion(job, reader.records.list_recorded_instances(template))}"
        )
    names = (*(summary.name for summary in declaration.job_summaries), *declaration.role_rosters)
    return f"{message} {format_suggestion(job, dict.fromkeys(names))}"
