"""Reports a missing optional dependency with the command that installs it."""

from importlib.util import find_spec

from hornwork.errors import InputError


def require_extra(command: str, extra: str, *modules: str) -> None:
    """Raise `InputError` unless all of `modules`, which `extra` installs, can be imported."""
    if missing := [module for module in modules if find_spec(module) is None]:
        hint = f"Install the `{extra}` extra: pip install 'hornwork[{extra}]'"
        raise InputError(f"`hornwork {command}` needs {' and '.join(missing)}. {hint}")
