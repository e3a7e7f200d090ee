"""What a roster may say, and what a plan may say about templates."""

import pytest

import hornwork
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    COVERAGE,
    format_roster,
    make_attempt_input,
    make_check_job,
    make_code_job,
    make_file_input,
    make_fold_input,
    make_model_job,
    make_output_input,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
)

UNSAFE = [f"a{mark}b" for mark in '/\\:*?"<>|[]\n\x1b']
UNSAFE += [".a", "..", "-a", " a", "a.", "a ", "con", "LPT1", "nul.txt", "k" * 101, "é" * 51]
FAULTY = [
    (format_roster("a", "twice", "twice"), "twice"),
    (format_roster("a", {"title": "No key"}), "item 2"),
    (format_roster("a", ""), "item 2"),
    (format_roster("Case", "case"), "'Case' and 'case'"),
    (format_roster("a", {"key": "odd", "include": "false"}), "odd"),
    (format_roster("a", {"key": "odd", "include": 0}), "odd"),
    ("items: [{key: odd, include: no}]", "odd"),
    (format_roster("a", open="perhaps"), "open"),
    ("item: [{key: a}]", "items"),
    ("items: [{key: a}", "roster.yaml"),
    *((format_roster("a", key), repr(key)[:40]) for key in UNSAFE),
]


@pytest.mark.parametrize(("text", "named"), FAULTY)
def test_a_faulty_roster_fails_by_name_before_any_instance_runs(tmp_path, text, named):
    harness = RunHarness(tmp_path, make_roster_plan(), files={"roster.yaml": text})
    assert harness.advance() == AdvanceSummary(ran="list", stopped="list")
    assert named in harness.reason
    assert harness.members == {}


def test_it_is_the_installing_attempt_that_fails_and_the_old_roster_stays(tmp_path):
    harness = RunHarness(
        tmp_path, make_roster_plan(list=make_model_job("roster"), check_list=make_check_job("list"))
    )
    harness.advance()
    assert harness.submit_outputs(list=format_roster("a")) == AdvanceSummary(
        ran="check_list", handed_out="review[a]"
    )
    harness.refuse("roster")
    harness.advance()
    assert harness.submit_outputs(list=format_roster("b", "b")) == AdvanceSummary(
        ran="check_list", stopped="check_list"
    )
    with pytest.raises(hornwork.InputError, match="'b' is repeated"):
        harness.accept("roster")
    assert harness.members == {"roster": format_roster("a")}


@pytest.mark.parametrize(
    "key", ["k" * 100, "é" * 50, "two words", "a.b-c_d", "007", "1.10", "no", "it's@1", "{key}"]
)
def test_an_unusual_key_that_is_safe_arrives_as_typed(tmp_path, key):
    harness = RunHarness(tmp_path, make_roster_plan(key))
    assert harness.advance() == AdvanceSummary(ran="list", handed_out=f"review[{key}]")
    assert harness.submit_outputs({f"review[{key}]": "R"}) == AdvanceSummary(ran=f"check[{key}]")
    assert (harness.run / "artifact" / "review" / f"{key}.md").read_text() == "R"
    assert harness.condition == "publishable"


def test_bare_keys_in_yaml_stay_text(tmp_path):
    text = "items:\n- key: 007\n- key: 1.10\n- key: no\n- key: 12\n"
    harness = RunHarness(tmp_path, make_roster_plan(), files={"roster.yaml": text})
    assert harness.advance().handed_out == "review[007] review[1.10] review[12] review[no]"


def test_an_open_roster_runs_its_instances_and_is_never_publishable(tmp_path):
    harness = RunHarness(
        tmp_path, make_roster_plan(), files={"roster.yaml": format_roster("a", open=True)}
    )
    assert harness.advance() == AdvanceSummary(ran="list", handed_out="review[a]")
    assert harness.submit_outputs({"review[a]": "R"}) == AdvanceSummary(ran="check[a]")
    assert (harness.last.condition, harness.last.publishable) == ("stuck", False)
    harness.edit("roster.yaml", format_roster("a", open=False))
    assert harness.advance() == AdvanceSummary(ran="list")
    assert harness.condition == "publishable"


def test_a_member_that_is_no_roster_may_say_open(tmp_path):
    note = make_plan(
        {"note": {"path": "note.yaml"}},
        note=make_self_accepting_job("note", it=make_file_input("note.yaml")),
    )
    harness = RunHarness(tmp_path, note, files={"note.yaml": format_roster("a", open=True)})
    assert harness.advance() == AdvanceSummary(ran="note")
    assert harness.condition == "publishable"


@pytest.mark.parametrize(
    ("jobs", "words"),
    [
        ({"one": make_model_job(it=make_role_input("review"))}, "fold"),
        ({"one": make_model_job(it=make_output_input("review"))}, "fold"),
        ({"one": make_model_job(it=make_attempt_input("review"))}, "fold"),
        ({"one": make_model_job(it=make_fold_input("roster"))}, "no `each`"),
        ({"one": make_model_job(it={"item": "roster"})}, "each: roster"),
        ({"one": make_model_job(parameters={"name": "{key}"})}, "`each`"),
        ({"many": make_code_job("echo", each="roster", it=COVERAGE)}, "coverage"),
        ({"many": make_model_job(each="review")}, "itself a template"),
        (
            {
                "hen": make_model_job(each="roster", it=make_output_input("egg")),
                "egg": make_model_job(each="roster", it=make_output_input("hen")),
            },
            "require each other",
        ),
    ],
)
def test_a_plan_that_misuses_a_template_starts_no_run(tmp_path, jobs, words):
    with pytest.raises(hornwork.DefectsError, match=words):
        RunHarness(tmp_path, make_roster_plan("a", **jobs))
    assert not (tmp_path / "run").exists()
