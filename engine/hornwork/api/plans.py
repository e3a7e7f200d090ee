"""The calls on plans, schemas and rules, which need no run."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from hornwork.api import StrPath
from hornwork.errors import InputError
from hornwork.text import format_suggestion

if TYPE_CHECKING:
    from hornwork.explanations.rule_reference import RuleReference
    from hornwork.loader.plan_copy import CopyResult
    from hornwork.loader.plan_report import PlanReport


def validate_plan(
    plan: StrPath,
    parameters: Mapping[str, str] | None = None,
    *,
    library: StrPath | None = None,
    expand: bool = False,
) -> PlanReport:
    """Check a plan without starting a run. With `expand`, the report has its full form."""
    from hornwork.loader.plan_report import build_plan_report

    return build_plan_report(plan, parameters or {}, library, expand)


def init_plan(directory: StrPath, source: StrPath = "starter") -> CopyResult:
    """Copy the plan `source`, shipped or the user's own, with its library into `directory`."""
    from hornwork.loader.plan_copy import copy_plan

    return copy_plan(os.fspath(source), os.fspath(directory))


def get_schema(kind: str = "plan") -> Mapping[str, object]:
    """Return the JSON Schema of a `plan`, `type` or `contract` file."""
    from hornwork.loader.schemas import build_schemas

    if kind not in (schemas := build_schemas()):
        raise InputError(f"There is no schema named {kind}. {format_suggestion(kind, schemas)}")
    return schemas[kind]


def list_rules(name: str | None = None) -> RuleReference:
    """Return the rule files, or only the file, predicate or rule `name`."""
    from hornwork.explanations.rule_reference import RuleReference, list_sections

    return RuleReference(list_sections(name))
