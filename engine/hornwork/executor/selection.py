"""Resolves the job and role names that the operator gives. A template stands for its keys."""

from collections.abc import Iterable

from hornwork.errors import InputError
from hornwork.model.enums import JobState
from hornwork.model.identifiers import get_template
from hornwork.model.plan import Job
from hornwork.session import Session
from hornwork.text import format_suggestion, truncate_line


def normalize_names(names: Iterable[str]) -> list[str]:
    """Return `names` as a list without duplicates. A string is one name."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(map(str, names)))


def require_current_job(session: Session, name: str) -> Job:
    """Return a job that the run has, or an instance that made an attempt before its key left."""
    job = session.declaration.find_job(name)
    if job is not None and (job.key is None or session.records.get_head(name).opened):
        return job
    names = session.scheduler.list_jobs()
    if job is not None and name in names:
        return job
    if is_template(session, name):
        instances = [instance for instance in names if get_template(instance) == name]
        suggestion = format_suggestion(name + "[", instances)
        raise InputError(f"{name} is a template, so name an instance. {suggestion}")
    raise InputError(f"The run has no job {truncate_line(name)}. {format_suggestion(name, names)}")


def is_template(session: Session, name: str) -> bool:
    """Return whether `name` is a job template."""
    job = session.declaration.find_declared_job(name)
    return job is not None and job.each is not None and job.key is None


def list_instances(session: Session, template: str) -> list[Job]:
    """Return the instances of the job `template` that are not skipped, in key order."""
    scheduler = session.scheduler
    names = (name for name in scheduler.list_jobs() if get_template(name) == template)
    return [
        session.declaration.require_job(name)
        for name in names
        if scheduler.get_state(name) != JobState.SKIPPED
    ]


def select_jobs(session: Session, names: Iterable[str]) -> list[Job]:
    """Return each named job once, with a template replaced by its instances."""
    jobs: list[Job] = []
    if not (names := normalize_names(names)):
        raise InputError("Name at least one job.")
    for name in names:
        if not is_template(session, name):
            jobs.append(require_current_job(session, name))
        elif instances := list_instances(session, name):
            jobs += instances
        else:
            raise InputError(f"The template {name} has no keys.")
    return list({job.name: job for job in jobs}.values())
