"""Finds valid declarations that keep a run from being published without the operator."""

from collections import defaultdict
from collections.abc import Iterator

from hornwork.loader.artifact_type import VERIFIES, list_verifiers
from hornwork.loader.short_form import APPLY, CHECK
from hornwork.model.identifiers import strip_key_placeholders
from hornwork.model.plan import CodeJob, Plan, Relation

_JUDGED_INPUT = {CHECK: "candidate", APPLY: "verdict"}


def find_uncoverable_relations(plan: Plan) -> list[str]:
    """Return the relations that no code job can put in the scope of an acceptance."""
    jobs_by_role: dict[str, dict[str, CodeJob]] = defaultdict(dict)
    for job in plan.jobs.values():
        if isinstance(job, CodeJob):
            for name in filter(None, [job.role, *(spec.role for spec in job.inputs.values())]):
                jobs_by_role[strip_key_placeholders(name)][job.name] = job
    relations = dict.fromkeys(
        Relation(*map(strip_key_placeholders, relation))
        for role in plan.roles.values()
        for relation in role.relations
    )
    return [
        relation.name
        for relation in relations
        if not any(
            _can_cover(jobs_by_role[relation.origin][name], relation)
            for name in jobs_by_role[relation.origin].keys() & jobs_by_role[relation.partner].keys()
        )
    ]


def _can_cover(job: CodeJob, relation: Relation) -> bool:
    """A custom handler may scope anything. The scopes of the standard handlers are known."""
    if not job.handler.startswith("hornwork.handlers."):
        return True
    judged_input = job.inputs.get(_JUDGED_INPUT.get(job.handler, ""))
    subject = judged_input.role if judged_input else job.role
    is_origin = strip_key_placeholders(subject or "") == relation.origin
    return is_origin and (job.handler == APPLY or relation.kind != VERIFIES)


def iter_warnings(plan: Plan) -> Iterator[str]:
    """Yield the warnings that `validate` prints for `plan`."""
    for name in find_uncoverable_relations(plan):
        origin, kind, partner = name.split(":")
        job = "an apply job" if kind == VERIFIES else "a check"
        yield (
            f"No job could cover the relation {name}, so only the operator could. "
            f"Give {job} of {origin} an input that reads {partner}."
        )
    for role in plan.roles.values():
        if not isinstance(plan.jobs[role.filler or ""], CodeJob) and not role.reader_jobs:
            yield f"No code job reads {role.name}, so only the operator can accept it. Check it."
        for name in list_verifiers(role) if role.partial else ():
            if plan.roles[name].each and not plan.roles[name].partial:
                yield (
                    f"{role.name} is partial and its verifier {name} is not, so a failed key still "
                    f"blocks publication. Give {name} `partial: true`."
                )
