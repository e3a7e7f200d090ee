"""Completion and colour, as the page on commands describes them."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import pytest

from tests.manual.pages import build_environment
from tests.support.harness import RunHarness
from tests.support.plan_builders import make_checked_plan
from tests.support.processes import HORNWORK, TIMEOUT_SECONDS

COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:3[0-8]|9[0-7])[;m]")


def run_bash(script, home):
    # The last command keeps bash alive as the parent, by which the shell is recognised.
    return subprocess.run(
        ["bash", "-ec", f"{script}\ntrue"],
        env=build_environment() | {"HOME": str(home)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=True,
    ).stdout


def test_installed_completion_completes_commands_and_options(tmp_path):
    run_bash("hornwork --install-completion", tmp_path)
    assert (tmp_path / ".bash_completions" / "hornwork.sh").is_file()

    def list_completions(*arguments):
        script = f"""source ~/.bashrc
            COMP_WORDS=(hornwork {" ".join(arguments)}) COMP_CWORD={len(arguments)}
            $(complete -p hornwork | sed 's/.*-F //') && echo "${{COMPREPLY[@]}}"
        """
        return run_bash(script, tmp_path).split()

    assert list_completions("wh") == ["why"]
    assert list_completions("why", "run", "--de") == ["--depth"]


def run_on_terminal(arguments, no_colour):
    master, slave = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", "NO_COLOR": no_colour}
    output = b""
    with subprocess.Popen([*HORNWORK, *arguments], stdout=slave, env=environment) as process:
        os.close(slave)
        # Linux ends a terminal's output with an error.
        with open(master, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(65536):
                output += chunk
    assert process.returncode == 0
    return output.decode()


@pytest.mark.parametrize("name", ["status", "log", "--help"])
def test_no_color_takes_the_colour_off_a_terminal(tmp_path, name):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    arguments = [name] if name == "--help" else [name, harness.run]
    coloured, plain = run_on_terminal(arguments, ""), run_on_terminal(arguments, "1")
    assert COLOUR.search(coloured)
    assert plain.strip()
    assert not COLOUR.search(plain)
