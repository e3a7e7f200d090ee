"""Renders the templates. Values are escaped, and a content security policy blocks the rest."""

import base64
import hashlib
import shlex
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from hornwork.model.formatting import STATE_LABELS, format_cost, format_duration, format_timestamp
from hornwork.text import escape_control_characters, format_count, truncate_line
from hornwork.views.html.coverage import COVERAGE_STATUSES
from hornwork.views.html.markdown import render_markdown
from hornwork.views.html.page import PageModel

SECTIONS = ("review", "documents", "findings", "graph", "timeline", "jobs", "changes", "coverage")


def render_page(page: PageModel, *, is_live: bool = False) -> str:
    """Return the whole document. Only the live page may connect, and only to its own origin."""
    style = _read_asset("page.css")
    script = _read_asset("page.js") + _read_asset("live.js" if is_live else "report.js")
    policy = (
        f"default-src 'none'; style-src {_compute_csp_hash(style)}; "
        f"script-src {_compute_csp_hash(script)}; img-src data:; base-uri 'none'; "
        "form-action 'none'" + "; connect-src 'self'" * is_live
    )
    sections = SECTIONS if is_live or page.review_queue.total else SECTIONS[1:]
    return render_template(
        "page", page, is_live, style=style, script=script, policy=policy, sections=sections
    )


def render_template(name: str, page: PageModel, is_live: bool, **variables: object) -> str:
    """Return the template `name` rendered for `page`."""

    def format_command(command: str, *arguments: str) -> str:
        return shlex.join(["hornwork", command, page.run, *arguments])

    template = _get_environment().get_template(f"{name}.html")
    return template.render(page=page, is_live=is_live, command=format_command, **variables)


@cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=_finalize_value,
    )
    environment.filters.update(
        count=format_count,
        cost=format_cost,
        duration=format_duration,
        markdown=render_markdown,
        number=lambda value: f"{value:,}" if isinstance(value, int) else value,
        one_line=truncate_line,
        percent="{:.2%}".format,
        shell=shlex.join,
        timestamp=format_timestamp,
    )
    environment.globals.update(
        STATE_LABELS=STATE_LABELS, COVERAGE_STATUSES=COVERAGE_STATUSES, anchor=make_anchor
    )
    return environment


def make_anchor(section: str, name: str) -> str:
    """Return the element id of a row. Names come from workers, so they are hashed."""
    return f"{section}-{hashlib.sha256(name.encode(errors='backslashreplace')).hexdigest()[:12]}"


def _finalize_value(value: object) -> object:
    if type(value) is str:
        return escape_control_characters(value)
    return round(value, 1) if isinstance(value, float) else value


@cache
def _read_asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


def _compute_csp_hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
