"""What `validate` reports about a plan that loads."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hornwork.loader import full_form, lint
from hornwork.loader.plan import list_missing_parameters, load_plan

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class PlanReport:
    """A valid plan's jobs, roles and warnings. `plan` is the path of its file."""

    plan: str
    jobs: list[str]
    roles: list[str]
    parameters_needed: list[str]
    uncoverable_relations: list[str]
    warnings: list[str]
    # The plan in the full form, if it was requested.
    expanded: dict[str, Any] | None

    def format_expanded(self) -> str:
        """Return `expanded` as YAML."""
        return full_form.dump_yaml(self.expanded or {})


def build_plan_report(
    path: StrPath, parameters: Mapping[str, str], library: StrPath | None, expand: bool
) -> PlanReport:
    """Load the plan at `path`. Raises `DefectsError` with every diagnostic if it is invalid."""
    plan = load_plan(path, parameters, library, all_parameters=False)
    return PlanReport(
        plan=plan.path,
        jobs=list(plan.jobs),
        roles=list(plan.roles),
        parameters_needed=list_missing_parameters(plan),
        uncoverable_relations=lint.find_uncoverable_relations(plan),
        warnings=list(lint.iter_warnings(plan)),
        expanded=full_form.build_full_form(plan) if expand else None,
    )
