"""The `hornwork` command: finds the subcommand, runs it, and turns errors into exit codes."""

import gc
import os
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, NoReturn

# Each is `command` in the module of that name. Only the one that is called is imported.
COMMANDS = {
    "Write a plan": ("init", "validate", "schema"),
    "Run it": ("drive", "start", "advance", "reuse", "check-output"),
    "Look at a run": ("status", "why", "preview", "log", "show", "diff", "graph", "report"),
    "Step in": ("amend", "judge", "waive", "cancel", "rerun", "verify"),
    "Serve it": ("serve", "mcp"),
    "Ask the rules": ("query", "rules"),
}
# A report on a large run builds many objects and no cycles.
_GC_THRESHOLD = 20_000


def main() -> NoReturn:
    """Run the command in `sys.argv`, and exit with its code."""
    # Imports allocate many objects and free none, so collecting during them is wasted.
    gc.disable()
    gc.set_threshold(_GC_THRESHOLD)
    code = run_command(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


def run_command(arguments: list[str]) -> int:
    """Run one command line, and return its exit code."""
    from hornwork.cli import output
    from hornwork.errors import HornworkError, MachineError

    output.configure_streams(as_json="--json" in arguments)
    try:
        match arguments:
            # The command that scripts repeat. Importing typer would add half to its time.
            case ["advance", run] | ["advance", run, "--json"] if not run.startswith("-"):
                from hornwork import api
                from hornwork.cli.advance_output import print_status

                gc.enable()
                return print_status(run, api.advance(run))
        return _run_with_typer(arguments)
    except HornworkError as error:
        return output.report_error(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return output.report_error(MachineError(str(error)))
    except KeyboardInterrupt:
        output.report_error(
            HornworkError("Interrupted. Committed records are intact; call again to resume.")
        )
        return 130


def _run_with_typer(arguments: list[str]) -> int:
    import typer

    from hornwork.cli.output import report_usage_error

    try:
        application = _build_application(arguments[:1])
        code = application(arguments, prog_name="hornwork", standalone_mode=False, obj=arguments)
    except typer.Abort:
        raise KeyboardInterrupt from None
    except typer.TyperException as error:
        return report_usage_error(error)
    return code if isinstance(code, int) else 0


def _build_application(first_argument: list[str]) -> Callable[..., object]:
    import typer

    selected = [name for names in COMMANDS.values() for name in names if [name] == first_argument]
    application = typer.Typer(
        add_completion=not selected, no_args_is_help=True, pretty_exceptions_enable=False
    )
    application.callback()(_run_root if selected else _make_root_with_version())
    for panel, names in COMMANDS.items():
        for name in names:
            if name in selected or not selected:
                module = import_module(f"hornwork.cli.{name.replace('-', '_')}")
                application.command(name, rich_help_panel=panel)(module.command)
    gc.enable()
    return typer.main.get_command(application)


def _run_root() -> None:
    """Schedule work that language models write and code must check."""


def _make_root_with_version() -> Callable[..., None]:
    import typer

    def print_version(is_requested: bool) -> None:
        if is_requested:
            from importlib.metadata import version

            print(f"hornwork {version('hornwork')}")
            raise typer.Exit

    option = typer.Option(
        "--version", is_eager=True, callback=print_version, help="Print the version."
    )

    def run_root(version: Annotated[bool, option] = False) -> None: ...

    run_root.__doc__ = _run_root.__doc__
    return run_root
