"""Draws an edit to a generated plan or its type."""

import copy

from .plan_builder import GeneratedPlan, PlanBuilder, append_parameter

ADDED_ROLE = "annex"


def draw_amended_plan(chooser, current, finishable):
    """Return a copy of the `GeneratedPlan` `current` with one edit."""
    amended = GeneratedPlan(*copy.deepcopy((current.type, current.plan)))
    builder = PlanBuilder(chooser, finishable)
    builder.roles, builder.jobs = amended.type["roles"], amended.plan["jobs"]
    edits = {_edit_parameter: 4, _edit_limit: 2, _edit_path: 1, _toggle_role: 3, _add_relation: 2}
    if not finishable:
        edits[_toggle_approval] = 1
    chooser.pick_weighted(edits)(builder)
    if any("criteria" in job for job in builder.jobs.values()):
        amended.plan["criteria"] = {"house": {"style": "style.txt"}}
    return amended


def _edit_parameter(builder):
    job = builder.jobs[builder.chooser.pick(builder.jobs)]
    if job.get("parameters", {}).pop("edition", None) is None:
        append_parameter(job, "edition", "second")


def _edit_limit(builder):
    job = builder.chooser.pick(job for job in builder.jobs.values() if job["kind"] == "model")
    name = "retries" if builder.finishable else builder.chooser.pick(["retries", "max-attempts"])
    job[name] = 99 if builder.finishable else job.get(name, 1) + builder.chooser.pick([1, 2])


def _edit_path(builder):
    role = builder.roles[builder.chooser.pick(builder.roles)]
    role["path"] = f"moved/{role['path']}"


def _toggle_approval(builder):
    role = builder.roles[builder.chooser.pick(builder.roles)]
    if role.pop("approval", None) is None:
        role["approval"] = "required"


def _toggle_role(builder):
    if builder.roles.pop(ADDED_ROLE, None) is None:
        builder.add_writer(ADDED_ROLE, {})
    else:
        del builder.jobs[ADDED_ROLE], builder.jobs[f"check-{ADDED_ROLE}"]


def _add_relation(builder):
    if ADDED_ROLE not in builder.roles:
        builder.add_writer(ADDED_ROLE, {})
    check = builder.jobs[f"check-{ADDED_ROLE}"]
    partner = builder.list_model_roles()[0]
    if partner not in check["inputs"]:
        builder.add_citation(check, ADDED_ROLE, partner)
