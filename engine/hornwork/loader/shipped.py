"""Locates the plans shipped with Hornwork, which can be named without a path."""

import os
from importlib import import_module

PLAN_FILE = "plan.yaml"


def get_shipped_directory() -> str:
    """Return the directory that has one subdirectory per shipped plan."""
    return os.path.dirname(import_module("hornwork.plans").__file__ or "")


def list_shipped_plans() -> dict[str, str]:
    """Return the path of each shipped plan file, by plan name."""
    root = get_shipped_directory()
    paths = {name: os.path.join(root, name, PLAN_FILE) for name in sorted(os.listdir(root))}
    return {name: path for name, path in paths.items() if os.path.isfile(path)}


def resolve_plan_path(plan: str | os.PathLike[str]) -> str:
    """Return the absolute path of `plan`: a file, a directory with plan.yaml, or a shipped name."""
    path = os.path.abspath(plan)
    if os.path.isfile(path):
        return path
    if os.path.isfile(plan_file := os.path.join(path, PLAN_FILE)):
        return plan_file
    return list_shipped_plans().get(os.fspath(plan), path)
