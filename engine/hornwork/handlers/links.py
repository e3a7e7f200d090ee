"""Checks that a member's relative links will resolve in the published artifact."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from hornwork.errors import InputError
from hornwork.handlers.candidates import (
    Candidate,
    RelationTarget,
    is_excluded,
    is_markdown,
    read_candidate,
)
from hornwork.handlers.markdown import normalize_anchor
from hornwork.loader.contracts import Contract
from hornwork.model.identifiers import KEY, KEYED, format_instance
from hornwork.text import format_suggestion, truncate_line

if TYPE_CHECKING:
    from hornwork import CodeAttempt

_EXTERNAL = re.compile(r"//|(?!file:)[a-z][a-z0-9+-]*:", re.I)
# An inline link or a link definition that may be relative, or an HTML attribute. The parser sees
# only the blocks that have one.
_MARKDOWN_LINK_SYNTAX = r"\][(:](?! ?https?:)"
_LINK_SYNTAX = rf"{_MARKDOWN_LINK_SYNTAX}|(?i:<file:|(?:href|src)\s*=)"
# A suggestion compares the link with every member or anchor.
_MAX_SUGGESTIONS = 20


def make_relative_link(path: str, origin: str) -> str:
    """Return the URL by which the member at `origin` links to the one at `path`."""
    return quote(posixpath.relpath(f"/{path}", posixpath.dirname(f"/{origin}")))


def check_links(
    attempt: CodeAttempt,
    candidate: Candidate,
    targets: list[RelationTarget],
    contracts: list[Contract],
) -> Iterator[str]:
    """Yield each broken link of `candidate`, and each missing link that `contracts` require."""
    required = {role for contract in contracts for role in contract.links}
    linked_paths = set()
    if (required or is_markdown(candidate.path)) and _has_link_syntax(candidate.body):
        resolver = _LinkResolver(attempt, candidate, targets, contracts)
        for link in candidate.markdown.list_links(_LINK_SYNTAX):
            if _EXTERNAL.match(link):
                continue
            url, _, anchor = link.partition("#")
            relative = unquote(url.partition("?")[0]) or posixpath.basename(candidate.path)
            path = posixpath.normpath(posixpath.join(posixpath.dirname(candidate.path), relative))
            linked_paths.add(path)
            if error := resolver.find_error(path, unquote(anchor)):
                yield f"The link to `{truncate_line(unquote(link))}` {error}"
    for target in targets:
        for member in target.members or () if target.role.name in required else ():
            if member.path not in linked_paths and _is_published(attempt, member.role):
                link = make_relative_link(member.path, candidate.path)
                yield f"Link to {member.role}, as in `[text]({link})`."


def _has_link_syntax(text: str) -> bool:
    # Without a `<` there is no HTML, and a pattern that starts with a literal is much faster.
    return bool(re.search(_LINK_SYNTAX if "<" in text else _MARKDOWN_LINK_SYNTAX, text))


def _is_published(attempt: CodeAttempt, role: str) -> bool:
    """A failed key of a partial role keeps its member, but is left out of the artifact."""
    return not attempt.role(role).partial or attempt.is_permitted(role)


class _LinkResolver:
    """Resolves artifact paths. Anchors are checked in the candidate and its pinned partners."""

    def __init__(
        self,
        attempt: CodeAttempt,
        candidate: Candidate,
        targets: list[RelationTarget],
        contracts: list[Contract],
    ) -> None:
        self._attempt, self._candidate, self._targets = attempt, candidate, targets
        self._allowed = [pattern for contract in contracts for pattern in contract.allowed_links]
        self._members = {
            member.path: member for target in targets for member in target.members or ()
        }
        self._read_anchors = cache(self._parse_anchors)
        self._suggestion_count = 0

    def find_error(self, path: str, anchor: str) -> str | None:
        """Return why `path#anchor` does not resolve, or None if it does."""
        if path == self._candidate.path or self._is_published_partner(path):
            return self._find_anchor_error(path, anchor) if anchor else None
        if any(fnmatchcase(path, pattern) for pattern in self._allowed) or self._is_member(path):
            return None
        paths = (*self._members, *self._attempt.layout.values())
        links = (make_relative_link(p, self._candidate.path) for p in paths if KEY not in p)
        hint = self._format_hint(make_relative_link(path, self._candidate.path), links)
        return f"leads to no member of the artifact. Correct it, or make it plain text. {hint}"

    def _is_published_partner(self, path: str) -> bool:
        return path in self._members and _is_published(self._attempt, self._members[path].role)

    def _find_anchor_error(self, path: str, anchor: str) -> str | None:
        if path != self._candidate.path and not is_markdown(path):
            return None
        if (anchors := self._read_anchors(path)) is None:
            return "names a heading in a malformed file. Link to the file."
        if normalize_anchor(anchor) in anchors:
            return None
        return f"names no heading of {path}. {self._format_hint(anchor, anchors)}"

    def _parse_anchors(self, path: str) -> set[str] | None:
        if path == self._candidate.path:
            return self._candidate.markdown.anchors
        role, _, name = self._members[path]
        try:
            member = read_candidate(self._attempt.role(role), self._attempt.read(name) or b"")
            return member.markdown.anchors
        except InputError:
            return None

    def _is_member(self, path: str) -> bool:
        for role, pattern in self._path_patterns.items():
            if not (match := pattern.fullmatch(path)):
                continue
            name = format_instance(role, match[1]) if pattern.groups else role
            for target in self._targets:
                if target.role.name != role:
                    continue
                if target.members is None:
                    # The check reruns when this partner gets its member.
                    is_permitted = self._attempt.is_permitted(name)
                    return is_permitted and not is_excluded(self._attempt, target.role)
                if target.relation.partner.endswith(KEYED):
                    # A fold pins every member of the template, and `path` is not among them.
                    return False
            if self._attempt.is_permitted(name):
                return True
        return False

    @cached_property
    def _path_patterns(self) -> dict[str, re.Pattern[str]]:
        return {
            role: re.compile("([^/]+)".join(map(re.escape, path.split(KEY))))
            for role, path in self._attempt.layout.items()
        }

    def _format_hint(self, name: str, options: Iterable[str]) -> str:
        self._suggestion_count += 1
        if self._suggestion_count > _MAX_SUGGESTIONS:
            return ""
        return format_suggestion(name, sorted(options))
