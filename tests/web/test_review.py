"""The live page in Chromium, beside a running drive."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import hornwork
from tests.support.harness import compute_version, save_file
from tests.support.processes import TIMEOUT_SECONDS

PLAN = """\
type: type.yaml
publish: {destination}
roles:
  rows: {{items: rows.csv, key: id}}
  note: {{instruction: note.md, contract: contract.yaml, approval: required}}
"""
TYPE = """\
roles:
  rows: {path: rows.json}
  note: {path: "notes/{key}.md", each: rows}
"""


@pytest.fixture(autouse=True)
def close_tab(browser):
    yield
    browser.close_tab()


def start_run(directory, keys):
    files = {
        "plan.yaml": PLAN.format(destination=directory / "published"),
        "type.yaml": TYPE,
        "rows.csv": "id,topic\n" + "".join(f"{key},topic-{key}\n" for key in keys),
        "note.md": "Write a note.\n",
        "contract.yaml": "sections: [Summary]\n",
    }
    for name, text in files.items():
        save_file(directory / "library" / name, text)
    hornwork.start_run(directory / "run", directory / "library" / "plan.yaml")
    return directory / "run"


def write_note(handout):
    refusal = (handout.read("refusal") or b"").decode()
    detail = "shorter" if "Too long." in refusal else "first"
    usage = hornwork.Usage(100, 10, None, 0.25)
    return hornwork.WorkerResult(f"## Summary\n\nThe {detail} {handout.key}.\n", usage=usage)


@contextmanager
def keep_drive_running(run, **options):
    """Drive `run` on a thread. The key `slow` gets no answer until the block ends."""
    is_released = threading.Event()

    async def answer(handout):
        while handout.key == "slow" and not is_released.is_set():
            await asyncio.sleep(0.02)
        return write_note(handout)

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(hornwork.drive, run, worker=answer, jobs=4, **options)
        try:
            yield
        finally:
            is_released.set()
            future.result(TIMEOUT_SECONDS)


def open_review(browser, role):
    browser.wait_for_text(".queue", role)
    browser.click(f'.queue [data-review="{role}"]')
    wait_for_review(browser, role)


def wait_for_review(browser, role):
    browser.wait_until(f"document.activeElement.dataset.role === {role!r} && !isBusy")


def test_the_operator_accepts_refuses_and_edits_by_keyboard(browser, serve_run, tmp_path):
    run = start_run(tmp_path, ["a", "b", "c", "slow"])
    url = serve_run(run)
    browser.open(url)
    with keep_drive_running(run, max_cost=10):
        browser.wait_for_text("#review", "3 outputs to decide on")
        browser.wait_for_text("#overview", "$0.7500 of $10.00")
        assert "A drive is running" in browser.map_elements("#overview")[0]
        open_review(browser, "note[a]")
        assert "topic-a" in browser.map_elements(".context")[0]
        browser.press_key("j")
        wait_for_review(browser, "note[b]")
        browser.press_key("k")
        wait_for_review(browser, "note[a]")

        browser.press_key("a")
        wait_for_review(browser, "note[b]")
        browser.press_key("r")
        browser.press_key("Enter", control=True)
        browser.wait_for_text("#decision-result", "needs a reason")
        browser.insert_text("Too long.")
        browser.press_key("a")
        browser.press_key("Enter", control=True)
        browser.wait_for_text("#decision-result", "Refused note[b]")

        # The drive rewrites the refused note, which returns to the queue.
        browser.wait_for_text("#overview", "$1.00 of $10.00")
        open_review(browser, "note[b]")
        assert browser.map_elements(".review .added") == ["The shorter b."]
        assert "Too long." in browser.map_elements(".review .context")[0]
        browser.press_key("a")
        wait_for_review(browser, "note[c]")
        browser.press_key("e")
        browser.wait_until("document.activeElement.name === 'text'")
        browser.insert_text("Edited <by> hand.\n")
        browser.press_key("Enter", control=True)
        browser.wait_for_text("#decision-result", "Supplied your version of note[c]")

    open_review(browser, "note[slow]")
    browser.press_key("a")
    browser.wait_for_text("#review", "No output waits")
    assert hornwork.drive(run, worker=write_note).publishable
    notes = {path.stem: path.read_text() for path in (tmp_path / "published" / "notes").iterdir()}
    assert notes == {
        "a": "## Summary\n\nThe first a.\n",
        "b": "## Summary\n\nThe shorter b.\n",
        "c": "## Summary\n\nThe first c.\nEdited <by> hand.\n",
        "slow": "## Summary\n\nThe first slow.\n",
    }
    operators = {event.operator for event in hornwork.log(run).events if event.kind == "judged"}
    assert operators == {"ada"}
    browser.wait_for_text("#overview", str(tmp_path / "published"))
    assert all(request.startswith(url.partition("?")[0]) for request in browser.requests)


def test_a_decision_on_a_replaced_version_is_rejected(browser, serve_run, tmp_path):
    run = start_run(tmp_path, ["a"])
    hornwork.drive(run, worker=write_note)
    browser.open(serve_run(run))
    open_review(browser, "note[a]")
    hornwork.judge(run, "note[a]", outcome="refused", findings="Too long.")
    hornwork.drive(run, worker=write_note)
    browser.wait_for_text("#overview", "$0.5000")
    assert browser.map_elements(".output .markdown") == ["Summary The first a."]
    browser.press_key("a")
    browser.wait_for_text("#decision-result", "has been replaced")
    (approval,) = hornwork.inspect(run).approvals
    assert approval.version == compute_version("## Summary\n\nThe shorter a.\n")


def test_an_exhausted_output_can_be_accepted_over_its_refusal(browser, serve_run, tmp_path):
    run = start_run(tmp_path, ["a"])
    hornwork.drive(run, worker=lambda handout: f"No heading in {handout.attempt}.")
    browser.open(serve_run(run))
    open_review(browser, "note[a]")
    assert browser.map_elements(".output .markdown") == ["No heading in note[a]@3."]
    browser.click('[data-key="a"]')
    browser.wait_for_text("#decision-result", "Accepted note[a]")
    assert hornwork.drive(run, worker=write_note).publishable


def test_keys_are_paged_and_searched_and_a_proof_loads_on_demand(browser, serve_run, tmp_path):
    run = start_run(tmp_path, [f"k{index}" for index in range(60)])
    hornwork.advance(run, max_open=1)
    browser.open(serve_run(run))
    assert (len(browser.map_elements(".job")), browser.map_elements(".job .proof")) == (50, [])
    browser.click('#jobs [data-offset="50"]')
    browser.wait_for_text("#jobs .pager", "51 to 100 of 123 jobs")
    browser.type_text("#jobs input", "check-note[k59")
    browser.wait_until("document.querySelectorAll('.job').length === 1")
    browser.click(".job > summary")
    browser.wait_for_text(".job .summary", hornwork.explain(run, "check-note[k59]").summary)
    assert browser.console_errors == []
