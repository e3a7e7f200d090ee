"""Renders the page of a run, and fragments of it, again and again as the run changes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from hornwork.errors import InputError
from hornwork.session import DEFAULT_WAIT, Session, open_query_session
from hornwork.text import format_suggestion, truncate_line
from hornwork.views.html.history import RunHistory
from hornwork.views.html.limits import LIVE_LIMITS, Selection
from hornwork.views.html.page import PageModel
from hornwork.views.html.rendering import SECTIONS, render_page, render_template
from hornwork.views.html.review import build_review_item

_ALL_ROWS = Selection()


class LivePage:
    """Each method reads the last committed state of the run, with no lock. It is thread-safe."""

    def __init__(self, run: str, library: str | None) -> None:
        self._run, self._library = run, library
        self._history, self._mutex = RunHistory(), threading.Lock()

    def render_page(self) -> str:
        """Return the whole HTML document."""
        with self._open_page() as (_, page):
            return render_page(page, is_live=True)

    def render_section(self, name: str, text: str = "", state: str = "", offset: int = 0) -> str:
        """Return the rows of a section that contain `text` and are in `state`, from `offset`."""
        if name not in (names := ("overview", *SECTIONS)):
            hint = format_suggestion(name, names)
            raise InputError(f"The page has no section {truncate_line(name)}. {hint}")
        with self._open_page(Selection(text, state, offset)) as (_, page):
            return render_template(name, page, True)

    def render_job(self, name: str) -> str:
        """Return the proof and the log of the job `name`."""
        with self._open_page() as (_, page):
            return render_template("job", page, True, details=page.build_job_details(name))

    def render_review(self, role: str) -> str:
        """Return the review form of the latest output of `role`."""
        with self._open_page() as (session, page):
            reason = next((row.reason for row in page.review_entries if row.role == role), "")
            item = build_review_item(session, self._history, role, reason, LIVE_LIMITS)
            return render_template("review_item", page, True, item=item)

    @contextmanager
    def _open_page(self, selection: Selection = _ALL_ROWS) -> Iterator[tuple[Session, PageModel]]:
        with self._mutex, open_query_session(self._run, self._library, DEFAULT_WAIT) as session:
            yield session, PageModel(session, self._run, LIVE_LIMITS, selection, self._history)
