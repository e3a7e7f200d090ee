import shutil

import pytest

import hornwork
from hornwork.facts import rule_files
from tests.explanations.proof_checker import check_explanations
from tests.support.harness import RunHarness, compute_version
from tests.support.plan_builders import (
    COVERAGE,
    add_disposition,
    format_roster,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_fold_input,
    make_judgment_input,
    make_model_job,
    make_optional,
    make_order_only,
    make_output_input,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
    make_verified_plan,
)
from tests.support.processes import run_command, run_json_command


def render_why(harness, name=None, **options):
    return hornwork.explain(harness.run, name, **options)


def iter_steps(step):
    yield step
    for each in step.steps:
        yield from iter_steps(each)


def make_job_chain(length, first):
    links = {
        f"j{n}": make_code_job("join", it=make_output_input(f"j{n - 1}"))
        for n in range(2, length + 1)
    }
    return {"j1": make_code_job("join", it=first)} | links


def test_twenty_jobs_down_the_first_line_names_the_missing_file(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_plan(
            **make_job_chain(21, make_file_input("a.txt")), end=make_self_accepting_job("end")
        ),
        files={"a.txt": ""},
    )
    harness.edit("a.txt", None)
    lines = run_command("why", harness.run, "j21").stdout.splitlines()
    assert lines[0].startswith("j21 is missing an input: 20 jobs upstream, j1 is missing an input:")
    assert lines[0].endswith(": there is no file a.txt.")
    assert len(lines) <= 40
    assert [
        each.skipped for each in iter_steps(render_why(harness, "j21").proof) if each.skipped
    ] == [16]
    links = [each for each in render_why(harness, "j21", depth=1).proof.steps if each.follows]
    assert len(links) == 21


def test_twenty_jobs_down_the_first_line_names_the_refused_writer(tmp_path):
    harness = RunHarness(
        tmp_path, make_checked_plan(1, **make_job_chain(20, make_role_input("report")))
    )
    harness.advance()
    harness.submit_outputs(writer="bad")
    found = render_why(harness, "j20")
    assert found.cause == "writer"
    assert found.summary.endswith(
        "was refused by check (check@1.1), and has not answered: Not bad."
    )


@pytest.mark.parametrize("reads", [make_judgment_input(), COVERAGE])
def test_a_job_behind_a_verdict_is_followed_to_the_verifier_and_then_to_apply(tmp_path, reads):
    harness = RunHarness(tmp_path, make_verified_plan(end=make_code_job("echo", it=reads)))
    harness.advance()
    assert render_why(harness, "end").cause == "writer"
    harness.submit_outputs(writer="A")
    assert render_why(harness, "end").cause == "verifier"
    harness.inject_handler_failure("apply")
    harness.submit_outputs(verifier="fine")
    assert render_why(harness, "end").cause == "apply"
    assert render_why(harness, "end").summary.endswith("ConnectionError: the service is down")


def test_a_fold_is_followed_to_the_key_that_holds_it_up(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_roster_plan(
            "a", "b", summary=make_code_job("gather", members=make_fold_input("review"))
        ),
    )
    assert render_why(harness, "summary").cause == "list"
    harness.advance()
    harness.submit_outputs({"review[a]": "A"})
    assert render_why(harness, "summary").cause == "review[b]"


def test_jobs_that_require_each_other_are_explained_and_not_followed_for_ever(tmp_path):
    jobs = make_plan(
        one=make_model_job("one", it=make_role_input("two")),
        two=make_model_job("two", it=make_role_input("one")),
    )
    harness = RunHarness(tmp_path, jobs)
    assert (
        render_why(harness, "one").summary
        == "one is missing an input: no output has been accepted for two."
    )


def test_a_skipped_job_names_the_disposition(tmp_path):
    harness = RunHarness(tmp_path, add_disposition(make_checked_plan(), "report"))
    harness.edit("brief.md", "---\ndisposition: blocked\n---\n")
    harness.advance()
    assert "while disposition of brief is blocked" in render_why(harness, "check").summary


def test_a_changed_input_is_shown_with_both_versions_its_rule_and_its_line(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_plan(note=make_self_accepting_job("note", it=make_file_input("a.txt"))),
        files={"a.txt": "old"},
    )
    harness.advance()
    harness.edit("a.txt", "new")
    (changed,) = [
        each for each in iter_steps(render_why(harness, "note").proof) if each.label == "changed"
    ]
    assert (changed.values["Old"], changed.values["New"]) == (
        compute_version("old"),
        compute_version("new"),
    )
    name, line = changed.source.split(":")
    assert (
        dict(rule_files.read_rule_files())[name].splitlines()[int(line) - 1].startswith("changed(")
    )


def test_a_current_job_shows_what_stops_each_rule_that_would_make_it_due(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_plan(note=make_self_accepting_job("note", it=make_file_input("a.txt"))),
        files={"a.txt": "old"},
    )
    harness.advance()
    defeated = {each.defeats for each in iter_steps(render_why(harness, "note").proof)}
    assert defeated >= {
        "ready",
        "due_required",
        "due_changed",
        "required_by_failure",
        "required_by_refusal",
    }


def test_an_attempt_names_the_inputs_that_differed_with_a_diff(tmp_path):
    reader = make_model_job(
        "reader", it=make_role_input("report"), first=make_order_only(make_output_input("writer"))
    )
    harness = RunHarness(tmp_path, make_checked_plan(reader=reader))
    harness.advance()
    harness.submit_outputs(writer="one\ntwo\n")
    assert render_why(harness, "reader@1").summary == "reader@1 was the first attempt of reader."
    harness.submit_outputs(reader="read")
    harness.refuse("report")
    harness.advance()
    harness.submit_outputs(writer="one\nthree\n")
    found = render_why(harness, "reader@2")
    assert found.summary.startswith("reader@2 ran because it, the role report, was")
    assert [each.input for each in found.differences] == ["it", "first"]
    assert found.differences[0].diff[-2:] == ["-two", "+three"]
    assert "    +three" in run_command("why", harness.run, "reader@2").stdout.splitlines()
    assert render_why(harness, "writer@2").summary.endswith("by the operator: Not this.")


def test_an_attempt_after_a_failure_says_so_and_lists_nothing_unchanged(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(
            writer=make_model_job("report", it=make_order_only(make_file_input("instruction.md")))
        ),
    )
    harness.advance()
    harness.submit_outputs(writer="bad")
    harness.fail("writer", "no credit")
    harness.advance()
    found = render_why(harness, "writer@3", depth=1)
    assert found.summary == "writer@3 ran because writer@2 failed: no credit"
    assert (found.state, found.differences) == ("open", [])


def test_the_run_lists_each_flaw_with_the_job_that_it_waits_for(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_verified_plan(check=make_check_job("writer", style=make_file_input("s"))),
        files={"s": ""},
    )
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.submit_outputs(verifier="fine")
    harness.refuse("report")
    harness.edit("instruction.md", "changed")
    flaws = {each.label: each for each in render_why(harness).proof.steps if each.follows}
    assert set(flaws) == {"member_under_veto"}
    assert "waits for the job writer" in " ".join(
        each.text for each in flaws["member_under_veto"].steps
    )
    harness.advance()
    harness.submit_outputs(writer="bad")
    flaws = {each.label for each in render_why(harness).proof.steps if each.follows}
    assert flaws == {"member_under_veto"}
    harness.submit_outputs(writer="B")
    flaws = {each.label for each in render_why(harness).proof.steps if each.follows}
    assert flaws == {"relation_uncovered"}


def test_the_short_view_fits_forty_lines_whatever_the_size(tmp_path):
    files = {f"f{n}": "" for n in range(300)}
    wide = make_self_accepting_job("wide", **{name: make_file_input(name) for name in files})
    harness = RunHarness(
        tmp_path, make_roster_plan(*(f"k{n}" for n in range(200)), wide=wide), files=files
    )
    harness.advance(max_open=1)
    harness.edit("roster.yaml", format_roster("k0"))
    for name in files:
        harness.edit(name, "changed")
    for words in ([], ["wide"], ["check[k7]"]):
        assert len(run_command("why", harness.run, *words).stdout.splitlines()) <= 40
    assert render_why(harness).omitted > 150
    assert (
        len(
            [
                each
                for each in iter_steps(render_why(harness, "wide", depth=6).proof)
                if each.label == "changed"
            ]
        )
        == 300
    )


def test_depth_opens_the_tree_and_json_gives_the_same_one(tmp_path):
    harness = RunHarness(tmp_path, make_verified_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    for options in ([], ["--depth", 2], ["--all"]):
        tree = run_json_command("why", harness.run, "check", *options)["proof"]
        lines = run_command("why", harness.run, "check", *options).stdout.splitlines()[3:-1]
        texts = [each["text"].rstrip(":") for each in iter_json_steps(tree)]
        assert all(text in line for text, line in zip(texts, lines, strict=True))
    assert measure_height(run_json_command("why", harness.run, "check", "--depth", 2)["proof"]) == 2
    check_explanations(harness.run, tmp_path / "scratch", depth=150)


def iter_json_steps(tree):
    yield tree
    for each in tree["steps"]:
        yield from iter_json_steps(each)


def measure_height(tree):
    return max((1 + measure_height(each) for each in tree["steps"]), default=0)


@pytest.mark.parametrize(
    ("name", "offered"), [("writr", "writer"), ("writer@7", "writer@1"), ("wrter@1", "writer")]
)
def test_an_unknown_name_gets_the_nearest(tmp_path, name, offered):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    assert f"Did you mean {offered}" in run_json_command("why", harness.run, name, exits=2)["error"]


def test_a_new_rule_decides_and_explains_itself(tmp_path, monkeypatch):
    added = (
        "## Added\n# [day_off] {Job} has the day off, for want of {Input}.\n"
        'skipped(Job) <= (\n    required_input(Job, Input, "file", "rota")\n'
        "    & model_job(Job))\n"
    )
    texts = (*rule_files.read_rule_files(), ("added.dl", added))
    monkeypatch.setattr(rule_files, "read_rule_files", lambda: texts)
    harness = RunHarness(
        tmp_path,
        make_checked_plan(writer=make_model_job("report", it=make_file_input("rota"))),
        files={"rota": ""},
    )
    assert harness.advance().handed_out == ""
    assert (
        render_why(harness, "writer").summary
        == "writer is skipped: writer has the day off, for want of it."
    )


def test_a_publishable_run_says_that_a_job_is_about_to_cost_an_attempt(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    assert " But " not in render_why(harness).summary
    harness.edit("instruction.md", "Write it well.")
    assert " But writer needs work: input instruction" in render_why(harness).summary


def test_a_publishable_run_says_which_key_it_leaves_out(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", partial=True))
    harness.advance()
    harness.cancel("review[a]")
    assert any(
        "review[a] is partial, and is left out" in s.text for s in render_why(harness).proof.steps
    )


def test_a_veto_does_not_wait_for_a_verifier(tmp_path):
    harness = RunHarness(tmp_path, make_verified_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.refuse("report")
    harness.waive("writer")
    assert hornwork.query(harness.run, "awaits(report, Job)").answers == []


@pytest.mark.parametrize("address", [make_file_input("a"), make_optional(make_file_input("a"))])
def test_an_open_attempt_whose_file_has_changed_is_said_to_be_lost(tmp_path, address):
    jobs = make_checked_plan(
        writer=make_model_job("report", it=address, other=make_optional(make_role_input("note")))
    )
    harness = RunHarness(
        tmp_path,
        make_plan(**jobs["jobs"], note=make_self_accepting_job("note", it=make_file_input("b"))),
        files={"a": "", "b": ""},
    )
    harness.advance()
    harness.edit("b", "no file of the writer's")
    harness.advance()
    assert "cannot complete" not in render_why(harness, "writer").summary
    harness.edit("a", "changed")
    assert render_why(harness, "writer").summary.endswith("a has changed since it opened.")
    (answer,) = hornwork.query(harness.run, "attempt_input_changed(J, A, P)").answers
    assert answer.values == {"J": "writer", "A": "writer@1", "P": "a"}
    assert harness.submit_outputs(writer="A").stopped == "writer"
    assert hornwork.query(harness.run, "attempt_input_changed(J, A, P)").answers == []


def test_a_role_stands_for_its_job_and_a_judgment_is_pointed_elsewhere(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    assert render_why(harness, "report").job == "writer"
    assert "is a judgment" in run_json_command("why", harness.run, "check@1.1", exits=2)["error"]


@pytest.mark.parametrize("look", [hornwork.explain, hornwork.preview])
def test_looking_through_another_library_does_not_point_the_run_there(tmp_path, look):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    copy = shutil.copytree(harness.library, tmp_path / "copy")
    (copy / "instruction.md").write_text("Write it well.")
    assert "instruction.md" in repr(look(harness.run, library=copy))
    assert harness.advance().handed_out == ""


@pytest.mark.parametrize("words", ["why", "why writer", "preview", "log", "show writer@1"])
def test_commands_suggested_through_another_library_name_it(tmp_path, words):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    copy = shutil.copytree(harness.library, tmp_path / "copy")
    (copy / "instruction.md").unlink()
    name, *rest = words.split()
    last = run_command(name, harness.run, *rest, "--library", copy).stdout.splitlines()[-1]
    assert last.endswith(f" --library {copy}") and last.count("--library") == 1
    remedy = hornwork.explain(harness.run, "writer", library=copy).remedies[0]
    assert remedy.command[-2:] == ["--library", str(copy)]
