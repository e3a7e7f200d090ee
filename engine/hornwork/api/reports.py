"""The calls that explain, show or verify a run, and append no record."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hornwork.api import DEFAULT_WAIT, StrPath
from hornwork.datalog.memo_cache import MemoCache
from hornwork.session import open_query_session, open_session
from hornwork.store.database import open_snapshot, require_run
from hornwork.store.run_store import translate_os_errors

if TYPE_CHECKING:
    from hornwork.explanations.preview import Preview
    from hornwork.explanations.query import Answers
    from hornwork.explanations.why import Explanation
    from hornwork.store.integrity import IntegrityReport
    from hornwork.views.graph import JobGraph
    from hornwork.views.html.live import LivePage
    from hornwork.views.log import EventLog
    from hornwork.views.show import Details, DiffResult


def explain(
    run_dir: StrPath,
    name: str | None = None,
    *,
    depth: int | None = None,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> Explanation:
    """Prove a job's state, why an attempt ran, or with no name the run's condition.

    The proof is cut to its telling steps, unless `depth` asks for all down to that depth.
    """
    from hornwork.explanations.why import build_explanation

    with open_query_session(run_dir, library, wait) as session:
        return build_explanation(session, name, depth=depth, run=os.fspath(run_dir))


def query(
    run_dir: StrPath,
    text: str,
    *,
    why: bool = False,
    depth: int | None = None,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> Answers:
    """Ask any predicate of the rules, as in `holds(J)`. With `why`, each answer has its proof."""
    from hornwork.explanations.query import run_query

    with open_session(run_dir, library=library, wait=wait, read_only=True) as session:
        return run_query(session, text, why=why, depth=depth)


def preview(
    run_dir: StrPath,
    *,
    reuse_from: Iterable[StrPath] = (),
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> Preview:
    """Forecast the next call, the model attempts that will or may follow, and their cost."""
    from hornwork.executor.earlier_runs import open_earlier_runs
    from hornwork.explanations.preview import build_preview

    with (
        open_earlier_runs(reuse_from) as runs,
        open_query_session(run_dir, library, wait) as session,
    ):
        return build_preview(session, runs)


def verify(run_dir: StrPath, *, wait: float = DEFAULT_WAIT) -> IntegrityReport:
    """Read the whole store and list what is damaged. The next call rebuilds the saved table."""
    from hornwork.store.integrity import verify_store

    path = os.path.abspath(run_dir)
    with translate_os_errors(), closing(open_snapshot(path)) as snapshot:
        report = verify_store(snapshot)
    with suppress(OSError):
        MemoCache(path).delete()
    return report


def log(
    run_dir: StrPath,
    job: str | None = None,
    *,
    last: int | None = None,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> EventLog:
    """Return the run's events, or the `last` few. A job's include the judgments of its outputs."""
    from hornwork.views.log import build_log
    from hornwork.views.reader import open_reader

    with open_reader(run_dir, library) as reader:
        return build_log(reader, job, last)


def show(
    run_dir: StrPath, name: str, *, library: StrPath | None = None, wait: float = DEFAULT_WAIT
) -> Details:
    """Return an attempt, a judgment or a version, a job's last attempt, or a role's member."""
    from hornwork.views.reader import open_reader
    from hornwork.views.show import build_details

    with open_reader(run_dir, library) as reader:
        return build_details(reader, name)


def content(
    run_dir: StrPath, name: str, *, library: StrPath | None = None, wait: float = DEFAULT_WAIT
) -> bytes:
    """Return the bytes of a version, of a judgment's findings, or of a primary output."""
    from hornwork.views.names import read_stored_content, resolve_version
    from hornwork.views.reader import open_reader

    with open_reader(run_dir, library) as reader:
        return read_stored_content(reader, resolve_version(reader, name), name)


def diff(
    run_dir: StrPath,
    old: str,
    new: str | None = None,
    *,
    context: int = 3,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> DiffResult:
    """Compare two versions. One attempt, job or role is compared with the completion before."""
    from hornwork.views.reader import open_reader
    from hornwork.views.show import compare_versions

    with open_reader(run_dir, library) as reader:
        return compare_versions(reader, old, new, context)


def graph(
    target: StrPath,
    *,
    around: str | None = None,
    all_jobs: bool = False,
    all_edges: bool = False,
    parameters: Mapping[str, str] | None = None,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> JobGraph:
    """Return the jobs of a run, with their states, or of a plan. `mermaid` and `dot` print it."""
    from hornwork.views.graph import GraphOptions, load_graph

    return load_graph(target, GraphOptions(around, all_jobs, all_edges), parameters or {}, library)


def report(
    run_dir: StrPath,
    output: StrPath | None = None,
    *,
    whole: bool = False,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> str:
    """Return one self-contained HTML page about a run, and write it to `output` if given."""
    from hornwork.views.html import limits, output_path, page, rendering

    page_limits = limits.NO_LIMITS if whole else limits.DEFAULT_LIMITS
    with open_query_session(run_dir, library, wait) as session:
        if output is not None:
            output_path.validate_output_path(session, os.fspath(output))
        html = rendering.render_page(page.PageModel(session, os.fspath(run_dir), page_limits))
    if output is not None:
        Path(output).write_text(html, encoding="utf-8")
    return html


def live_page(run_dir: StrPath, *, library: StrPath | None = None) -> LivePage:
    """Return the renderer of the page that `hornwork serve` shows."""
    from hornwork.views.html.live import LivePage

    require_run(os.path.abspath(run_dir))
    return LivePage(os.fspath(run_dir), None if library is None else os.fspath(library))
