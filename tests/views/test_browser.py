"""The report, opened from a file in headless Chromium."""

import pytest

import hornwork
from tests.support.harness import RunHarness, save_file
from tests.support.plan_builders import VERIFIES, make_roster_plan
from tests.views import sample_runs

IS_VISIBLE = "it.checkVisibility()"


@pytest.fixture
def open_report(browser, tmp_path):
    def open_page(run, **options):
        hornwork.report(run, path := tmp_path / "report.html")
        browser.open(path.as_uri(), **options)
        return path.as_uri()

    return open_page


def list_visible_jobs(browser):
    return list(filter(None, browser.map_elements(".job", f"{IS_VISIBLE} && it.dataset.job")))


def test_the_page_has_every_section_and_loads_nothing(browser, open_report, corrected_run):
    url = open_report(corrected_run.run)
    assert browser.map_elements("h1") == ["plan publishable"]
    assert browser.map_elements(".graph .name") == ["writer", "check", "verifier", "apply"]
    assert len(browser.map_elements(".timeline .mark")) == 10
    assert browser.map_elements(".relation")[0].startswith(f"{VERIFIES}covered apply@2.1 accepted")
    assert browser.map_elements("#findings .refused ~ span") == ["past", "past"]
    assert browser.map_elements("#changes .diff mark")[:2] == ["poor", "good"]
    assert browser.map_elements("#documents [open] .markdown") == ["Title A good line. End"]
    assert (browser.requests, browser.console_errors) == ([url], [])


def test_a_box_links_to_its_job_whose_proof_opens(browser, open_report, corrected_run):
    open_report(corrected_run.run)
    job = '[data-job="writer"]'
    browser.click('[data-box="0"]')
    assert browser.map_elements(f"{job} .summary", IS_VISIBLE) == [True]
    assert not any(browser.map_elements(f"{job} .proof li", IS_VISIBLE))
    browser.click(f"{job} .proof > summary")
    assert all(browser.map_elements(f"{job} .proof li", IS_VISIBLE))
    proof = hornwork.explain(corrected_run.run, "writer").proof
    assert browser.map_elements(f"{job} .step")[0] == proof.text
    browser.click(f'{job} a[data-search="writer@2"]')
    removed_lines = browser.map_elements(":target .removed", f"{IS_VISIBLE} && it.innerText")
    assert removed_lines == ["A bad line."]


def test_what_a_worker_wrote_stays_text(browser, open_report, special_text_run):
    url = open_report(special_text_run.run)
    document = browser.evaluate("[document.title, document.scripts.length, document.images.length]")
    assert document == ["plan: stopped · Hornwork", 1, 0]
    text = rf"{sample_runs.MARKUP} \x1b[2J\x1b]0;title\x07\u202e"
    assert browser.map_elements("#findings .body > pre") == [text, text, f"Not bad {text}."]
    assert browser.map_elements(".added") == [f"good {text}"]
    assert f"good {text}" in browser.map_elements("#documents pre")
    assert f"review[{sample_runs.SPECIAL_KEY}]" in browser.map_elements(".job .name")
    assert (browser.requests, browser.console_errors) == ([url], [])


def test_jobs_can_be_filtered_by_name_and_state(browser, open_report, tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan(*(f"key-{index}" for index in range(30))))
    harness.advance(max_open=2)
    open_report(harness.run)
    assert browser.map_elements(".graph .name") == ["list", "review[...]", "check[...]"]
    assert len(browser.map_elements(".job .proof")) == 61
    browser.type_text("input", "KEY-24")
    assert sorted(list_visible_jobs(browser)) == ["check[key-24]", "review[key-24]"]
    browser.click('[data-box="1"]')
    assert len(list_visible_jobs(browser)) == 30
    browser.map_elements("select", "(it.value = 'open', it.form.dispatchEvent(new Event('input')))")
    assert list_visible_jobs(browser) == ["review[key-0]", "review[key-1]"]


@pytest.mark.parametrize("width", [390, 1280])
def test_labels_fit_their_boxes_and_the_page_its_window(browser, open_report, tmp_path, width):
    save_file(tmp_path / "source" / "a.py", "")
    hornwork.start_run(tmp_path / "run", "analysis", {"source": str(tmp_path / "source")})
    open_report(tmp_path / "run", width=width)
    browser.map_elements("details", "it.open = true")
    margin = "it.parentNode.querySelector('rect').getBBox().width - it.getBBox().width"
    assert min(browser.map_elements(".graph text", margin)) > 4
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    overflow = browser.map_elements("#graph .scroll", "it.scrollWidth > it.clientWidth")
    assert overflow == [width < 900]


def test_a_narrow_window_shows_all_links_logs_and_the_timeline(browser, open_report, corrected_run):
    open_report(corrected_run.run, width=390)
    browser.map_elements("details", "it.open = true")
    right_edges = browser.map_elements("nav a, .mark, .time", "it.getBoundingClientRect().right")
    assert max(right_edges) <= 390
    assert min(browser.map_elements(".event > div, .track svg", "it.clientWidth")) > 280
