"""The content of the page, and where it may be written. `test_browser` opens it."""

import html
import re
import shlex
import shutil
import time
from contextlib import ExitStack

import pytest

import hornwork
from hornwork.session import open_session
from hornwork.views.html.limits import DEFAULT_LIMITS, Selection
from hornwork.views.html.markdown import render_markdown
from hornwork.views.html.page import PageModel
from hornwork.views.html.rendering import render_page
from tests.support.harness import RunHarness, read_directory
from tests.support.plan_builders import (
    VERIFIES,
    format_roster,
    make_check_job,
    make_checked_plan,
    make_file_input,
    make_fold_input,
    make_model_job,
    make_roster_plan,
    make_verified_plan,
)
from tests.support.processes import run_command, run_json_command
from tests.support.short_form_harness import format_verdict, start_verified_harness
from tests.views import sample_runs


@pytest.fixture
def build_page():
    with ExitStack() as stack:

        def build(harness, selection=None, **limits):
            session = stack.enter_context(open_session(harness.run, read_only=True))
            page_limits = DEFAULT_LIMITS._replace(**limits)
            return PageModel(session, "run", page_limits, selection or Selection())

        yield build


def get_coverage_statuses(page):
    return {row.name: row.status for row in page.coverage.rows.items}


def test_coverage_follows_the_run(tmp_path, build_page):
    harness = RunHarness(tmp_path, make_verified_plan())
    statuses = get_coverage_statuses(build_page(harness))
    assert statuses == {"report": "missing", "verification": "missing", VERIFIES: "incomplete"}
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.submit_outputs(verifier="fine")
    page = build_page(harness)
    statuses = get_coverage_statuses(page)
    assert statuses == {"report": "accepted", "verification": "accepted", VERIFIES: "covered"}
    assert page.coverage.rows.items[0].judgment == "apply@1.1"
    harness.refuse("report")
    assert get_coverage_statuses(build_page(harness))["report"] == "vetoed"
    harness.advance()
    harness.submit_outputs(writer="B")
    assert get_coverage_statuses(build_page(harness))[VERIFIES] == "uncovered"


def test_the_remedies_are_the_commands_that_why_prints(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan(attempts=1))
    harness.advance()
    harness.submit_outputs(writer="bad")
    overview = hornwork.report(harness.run).partition("</header>")[0]
    commands = map(html.unescape, re.findall(r'class="remedy">.*?<code>(.*?)</code>', overview))
    printed = re.findall(r"(?m)^ +(hornwork .*)$", run_command("why", harness.run).stdout)
    assert list(commands) == printed
    remedies = hornwork.explain(harness.run).remedies
    steps = [step for remedy in remedies for step in (remedy.command, remedy.then) if step]
    assert [shlex.split(step) for line in printed for step in line.split(" && ")] == steps
    assert len(steps) > len(remedies)


def test_a_finding_has_its_judge_the_refused_output_and_the_answer(tmp_path, build_page):
    harness = start_verified_harness(tmp_path)
    harness.reply("report", "The first draft.\n")
    harness.reply("verification", format_verdict("report: It has no date."))
    harness.reply("report", "The second draft.\n", answers="1. fixed: I added the date.\n")
    page = build_page(harness)
    (finding,) = (row for row in page.findings.items if row.answered_by == "report@2")
    assert finding.judge.startswith("verification (through ")
    assert finding.output.text == "The first draft."
    assert [answer.text for answer in finding.answers] == ["1. fixed: I added the date."]
    page_html = render_page(page)
    (target,) = re.findall(r'href="#([\w-]+)"[^>]*>see the change', page_html)
    assert re.search(rf'id="{target}".*\n<span class="name">report@2:report', page_html)


def test_a_worker_outage_is_on_the_page_and_in_status(tmp_path):
    def raise_outage(handout):
        raise ConnectionError("the provider is down")

    harness = RunHarness(tmp_path, make_checked_plan())
    hornwork.drive(harness.run, worker=raise_outage, backoff=0)
    overview, _, sections = hornwork.report(harness.run).partition("</header>")
    assert "no answer from the worker" in re.search(r"<h1.*</h1>", overview)[0]
    assert "the provider is down" in overview
    assert sections.count("The worker gave no answer, which used no attempt") == 3
    printed = run_command("status", harness.run).stdout
    assert "The worker gave no answer for writer@1. No drive is running" in printed
    assert "the provider is down" in printed
    kinds = [event.kind for event in hornwork.log(harness.run).events]
    assert kinds == ["configured", "opened", "called", "called", "called"]


def test_the_headline_of_a_stopped_run_ends_with_a_whole_word(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.fail("writer", "unreachable " * 100)
    headline = re.search(r'class="summary">(.*?)</p>', hornwork.report(harness.run))[1]
    assert headline.endswith(" unreachable...")


def test_the_output_of_a_failed_attempt_is_shown(tmp_path, build_page):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.write("writer", "Half a draft")
    harness.fail("writer")
    (finding,) = build_page(harness).findings.items
    assert (finding.kind, finding.output.text) == ("failed", "Half a draft")


def test_documents_start_with_the_final_one_and_count_those_left_out(tmp_path, build_page):
    summary = make_model_job("summary", reviews=make_fold_input("review"))
    plan = make_roster_plan(*"abc", summary=summary, accept=make_check_job("summary"))
    harness = RunHarness(tmp_path, plan)
    harness.advance()
    harness.submit_outputs({f"review[{key}]": key for key in "abc"})
    harness.write("summary", "# All *three*")
    usage = hornwork.Usage(cost_usd=0.5)
    harness.advance(hornwork.AttemptResult("summary@1", model="m-1", usage=usage))
    page = build_page(harness, documents=2)
    assert [document.role for document in page.documents.items] == ["summary", "review[a]"]
    page_html = render_page(page)
    assert "<h4>All <em>three</em></h4>" in page_html
    assert re.search(r"summary@1 · m-1 · [\d.]+ s · \$0.5000", page_html)
    assert "3 more documents left out" in page_html


def test_a_csv_document_is_a_table_unless_it_is_malformed(tmp_path):
    plan = make_checked_plan() | {"roles": {"report": {"path": "report.csv"}}}
    harness = RunHarness(tmp_path, plan)
    harness.advance()
    harness.submit_outputs(writer='id,note\r\n007,"<b>, c"\r\n' + "1,2\r\n" * 200)
    page_html = hornwork.report(harness.run)
    assert "<tr><td>007</td><td>&lt;b&gt;, c</td></tr>" in page_html
    assert "2 more rows" in page_html
    harness.edit("instruction.md", "Again.")
    harness.advance()
    harness.submit_outputs(writer='id\n"unclosed')
    assert "<td>" not in hornwork.report(harness.run).partition('id="documents"')[2]


def test_rows_are_searched_and_paged(tmp_path, build_page):
    harness = RunHarness(tmp_path, make_roster_plan(*(f"k{index}" for index in range(12))))
    harness.advance(max_open=1)

    def list_jobs(**selection):
        rows = build_page(harness, Selection(**selection), jobs=2).jobs
        return [job.name for job in rows.items], rows.total

    assert list_jobs(text=" REVIEW[K1") == (["review[k1]", "review[k10]"], 3)
    assert list_jobs(text="review[k1", offset=2) == (["review[k11]"], 3)
    assert list_jobs(text="review[k1", offset=50) == (["review[k11]"], 3)
    assert list_jobs(state="open") == (["review[k0]"], 1)
    assert list_jobs(text="absent") == ([], 0)


def test_markdown_has_no_raw_html_and_loads_nothing():
    rendered = render_markdown(
        "---\ntitle: <b>\n---\n<img src=x> ![alt](https://example.org/a.png) "
        "[a](javascript:alert(1)) [b](other.md) [c](https://example.org)\n\n|x|\n|-:|\n|1|\n"
    )
    tags = set(re.findall(r"<(\w+)", rendered))
    assert tags == {"pre", "p", "code", "a", "table", "thead", "tbody", "tr", "th", "td"}
    assert re.findall(r'(?:href|src|style)="(.*?)"', rendered) == ["https://example.org"]


def test_markdown_that_is_too_deep_to_render_is_shown_as_text(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="> " * 60 + "the hidden claim")
    section = hornwork.report(harness.run).partition('id="documents"')[2].partition("</section>")[0]
    assert "the hidden claim" in section
    assert 'class="markdown"' not in section


def test_the_timeline_marks_what_was_refused(corrected_run, build_page):
    rows = {row.name: row.bars for row in build_page(corrected_run).timeline.rows}
    tones = {bar.id: bar.tone for bar in rows["writer"]}
    assert tones == {"writer@1": "refused", "writer@2": "refused", "writer@3": "completed"}
    assert [bar.has_duration for bar in rows["check"]] == [False] * 3


def test_an_idle_period_is_compressed_and_ticks_keep_their_times(tmp_path, monkeypatch, build_page):
    harness, clock = RunHarness(tmp_path, make_checked_plan()), [1e9 + 20]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    harness.advance()
    for seconds, text in ((60, "A"), (7 * 86400, None), (60, "B")):
        clock[0] += seconds
        if text:
            harness.submit_outputs(writer=text)
        else:
            harness.edit("instruction.md", "Again.")
            harness.advance()
    timeline = build_page(harness).timeline
    bars = timeline.rows[0].bars
    assert [seconds for _, seconds in timeline.gaps] == [7 * 86400]
    assert [round(bar.width, 1) for bar in bars] == [0.5, 0.5]
    assert len(timeline.ticks) >= 4
    for tick in timeline.ticks:
        (bar,) = (bar for bar in bars if -1e-9 <= tick.x - bar.x <= bar.width + 1e-9)
        timestamp = bar.start + round(60 * (tick.x - bar.x) / bar.width, 3)
        assert timestamp.is_integer()
        assert tick.label == time.strftime("%b %d %H:%M:%S", time.localtime(timestamp))


def test_a_deleted_key_and_an_empty_roster(tmp_path, build_page):
    harness = RunHarness(tmp_path, make_roster_plan("a"))
    harness.advance()
    harness.submit_outputs({"review[a]": "A"})
    harness.edit("roster.yaml", format_roster())
    harness.advance()
    page = build_page(harness)
    assert [bar.id for bar in page.timeline.rows[1].bars] == ["review[a]@1"]
    assert [node.caption for node in page.graph.nodes] == ["up to date", *["for each key"] * 2]
    assert "review[a]@1: completed" in render_page(page)


def test_low_limits_keep_the_failures_and_count_the_rest(tmp_path, build_page):
    keys = "abcdefgh"
    harness = RunHarness(tmp_path, make_roster_plan(*keys))
    harness.advance()
    harness.submit_outputs({f"review[{key}]": f"bad {key}" for key in keys})
    harness.submit_outputs({f"review[{key}]": key for key in keys[:-1]})
    harness.fail("review[h]")
    page = build_page(harness, jobs=4, findings=2, diffs=3, coverage_rows=1, text_length=5)
    assert page.jobs.items[0].name == "review[h]"
    assert [finding.id for finding in page.findings.items] == ["review[h]@2", "check[h]@1.1"]
    assert get_coverage_statuses(page) == {"review[h]": "missing"}
    page_html = render_page(page)
    for text in ("7 more findings left out", "4 more changes left out", "13 more characters"):
        assert text in page_html
    # One proof for the run, and one for each job on the page.
    assert page_html.count('class="proof"') == 5
    assert "left out. For all" not in hornwork.report(harness.run, whole=True)


def test_versions_that_cannot_be_diffed_say_so(tmp_path, build_page):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    for text in ("bad " * 100, "bad", "bad \0"):
        harness.submit_outputs(writer=text)
    assert [change.remark for change in build_page(harness, diffed_bytes=100).changes.items] == [
        "These versions are not both text.",
        "These versions are too large for this page.",
    ]


def test_the_command_writes_one_file_and_records_nothing(tmp_path):
    harness = sample_runs.make_crashed_run(tmp_path)
    shutil.copytree(harness.library, tmp_path / "copy")
    before = (harness.run / "records.sqlite").read_bytes()
    printed = run_json_command("report", "run", "--library", "copy", cwd=tmp_path)
    assert printed == {"output": str(tmp_path / "report.html")}
    page_html = (tmp_path / "report.html").read_text()
    assert all(
        text in page_html for text in ("in print_and_raise", "fetching page 1", "stops the run")
    )
    assert (harness.run / "records.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    ("output", "error"),
    [
        ("run/records.sqlite", "the run's own files"),
        ("run/artifact/report.html", "the run's own files"),
        ("library/instruction.md", "which writer reads"),
        ("library/source/report.html", "would change source, which writer reads"),
        ("library", "is a directory"),
        ("nowhere/report.html", "There is no directory"),
    ],
)
def test_a_harmful_or_impossible_output_is_refused(tmp_path, output, error):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(writer=make_model_job("report", it=make_file_input("source"))),
        files={"source/a": ""},
    )
    harness.advance()
    before = read_directory(tmp_path)
    with pytest.raises(hornwork.InputError, match=error):
        hornwork.report(harness.run, tmp_path / output)
    assert read_directory(tmp_path) == before


def test_a_page_beside_the_records_changes_no_directory_input_around_the_run(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(writer=make_model_job("report", it=make_file_input(str(tmp_path)))),
    )
    harness.advance()
    harness.submit_outputs(writer="A")
    hornwork.report(harness.run, harness.run / "report.html")
    assert harness.states == {"writer": "current", "check": "current"}


def test_plain_jobs_too_many_for_a_row_share_a_box(tmp_path, build_page):
    graph = build_page(RunHarness(tmp_path, sample_runs.make_wide_plan(13))).graph
    assert [node.name for node in graph.nodes] == ["write-0 and 12 more", "check-0 and 12 more"]
