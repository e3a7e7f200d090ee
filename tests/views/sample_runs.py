"""Small runs for the tests of the views."""

from tests.support.harness import RunHarness
from tests.support.plan_builders import (
    make_check_job,
    make_code_job,
    make_file_input,
    make_model_job,
    make_plan,
    make_roster_plan,
    make_verified_plan,
)
from tests.support.processes import run_command

# Text that a browser or a terminal would interpret if it were not escaped.
MARKUP = '</pre></title><script>document.title="ran"</script><img src="x.png"> &amp; {{ 7 * 7 }}'
CONTROLS = "\x1b[2J\x1b]0;title\x07\u202e"
SPECIAL_KEY = "a&amp;b #35; `c` 'd' $$e$$ _f_ (g)"


def make_corrected_run(directory):
    """A report that the check refuses, then the verifier, and that is right the third time."""
    harness = RunHarness(directory, make_verified_plan(attempts=5))
    harness.advance()
    harness.submit_outputs(writer="Title\nA bad line.\nEnd\n")
    harness.submit_outputs(writer="Title\nA poor line.\nEnd\n")
    harness.submit_outputs(verifier="refuse report")
    harness.submit_outputs(writer="Title\nA good line.\nEnd\n")
    harness.submit_outputs(verifier="fine")
    return harness


def print_and_raise(attempt):
    print("fetching page 1")
    raise ValueError(attempt.read("source").decode())


def make_crashed_run(directory, message="no such page"):
    harness = RunHarness(
        directory,
        make_plan(fetch=make_code_job(print_and_raise, source=make_file_input("in.md"))),
        files={"in.md": message},
    )
    # In a subprocess, since pytest would capture the handler's output.
    run_command("advance", harness.run)
    return harness


def make_special_text_run(directory):
    """Markup and control characters as an output, findings, a problem, a reason and a key."""
    text, job = f"{MARKUP} {CONTROLS}", f"review[{SPECIAL_KEY}]"
    harness = RunHarness(directory, make_roster_plan(SPECIAL_KEY, "plain"))
    harness.advance()
    harness.submit_outputs({job: f"bad {text}"})
    harness.advance(harness.write(job, f"good {text}", problem=text))
    harness.fail("review[plain]", text)
    return harness


def make_wide_plan(count):
    """Plain jobs, with no template: a writer and a check for each of many parts."""
    jobs = {}
    for number in range(count):
        jobs[f"write-{number}"] = make_model_job(f"part-{number}")
        jobs[f"check-{number}"] = make_check_job(f"write-{number}")
    return make_plan(**jobs)
