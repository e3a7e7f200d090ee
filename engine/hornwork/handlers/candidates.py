"""The output that a check judges, and the related members among the check's inputs."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from hornwork.handlers.markdown import MarkdownDocument
from hornwork.loader.members import get_field_text, has_fields, parse_member
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import KEYED, format_instance, strip_key_placeholders
from hornwork.model.plan import Relation, Role

if TYPE_CHECKING:
    from hornwork import CodeAttempt

VERIFIES = "verifies"
# Maps (role, is_fold) to {pinned version: name of an input that pins it}.
_PinnedInputIndex = dict[tuple[str, bool], dict[str, str]]


@dataclass
class Candidate:
    """A parsed output, as a check function receives it."""

    role: str
    path: str
    data: bytes
    # The front matter of a Markdown member, or the whole value of a YAML or JSON member.
    fields: Any
    # The text after any front matter. Empty for a YAML or JSON member.
    body: str

    @cached_property
    def markdown(self) -> MarkdownDocument:
        """The body as Markdown, parsed on first use."""
        return MarkdownDocument(self.body)


class PinnedMember(NamedTuple):
    """A member that one of the job's inputs pins."""

    role: str
    path: str
    # Its name in `attempt.read` and `attempt.judge`.
    input: str


class RelationTarget(NamedTuple):
    """The partner of a relation, with its pinned members."""

    relation: Relation
    role: Role
    # None unless the job pins exactly one version. A fold gives one member for each key.
    members: list[PinnedMember] | None


def is_markdown(path: str) -> bool:
    """Return whether `path` has a Markdown suffix."""
    return path.lower().endswith((".md", ".markdown"))


def read_candidate(role: Role, data: bytes) -> Candidate:
    """Parse `data` as a member of `role`. Raises `InputError` if it is malformed."""
    if has_fields(role.path):
        return Candidate(role.name, role.path, data, *parse_member(role.path, data))
    return Candidate(role.name, role.path, data, {}, data.decode("utf-8-sig", "replace"))


def list_relation_targets(attempt: CodeAttempt, role: Role) -> list[RelationTarget]:
    """Return the target of each relation whose origin is `role`."""
    relations = [relation for relation in role.relations if relation.origin == role.name]
    index = _index_pinned_inputs(attempt) if relations else {}
    return [
        RelationTarget(
            relation,
            attempt.role(strip_key_placeholders(relation.partner)),
            _resolve_members(attempt, relation.partner, index),
        )
        for relation in relations
    ]


def list_checked_relations(targets: list[RelationTarget]) -> list[str]:
    """Return the scope of a check's judgment. Only a verdict covers a `verifies` relation."""
    return [
        strip_key_placeholders(target.relation.name)
        for target in targets
        if target.members and target.relation.kind != VERIFIES
    ]


def is_excluded(attempt: CodeAttempt, role: Role) -> bool:
    """Return whether a disposition among the job's inputs excludes `role`."""
    if role.when is None or not (
        deciders := _resolve_members(attempt, role.when.role, _index_pinned_inputs(attempt))
    ):
        return False
    fields = parse_member(
        deciders[0].path, attempt.read(deciders[0].input) or b"", as_typed=True
    ).fields
    return get_field_text(fields, role.when.field) not in role.when.values


def _index_pinned_inputs(attempt: CodeAttempt) -> _PinnedInputIndex:
    index: _PinnedInputIndex = {}
    for name, spec in attempt.inputs.items():
        if spec.role and (version := attempt.version(name)):
            index.setdefault((spec.role, spec.origin == InputKind.FOLD), {})[version] = name
    return index


def _resolve_members(
    attempt: CodeAttempt, role: str, index: _PinnedInputIndex
) -> list[PinnedMember] | None:
    is_fold, template = role.endswith(KEYED), strip_key_placeholders(role)
    versions = index.get((template, is_fold), {})
    if len(versions) != 1:
        return None
    (name,) = versions.values()
    if not is_fold:
        return [PinnedMember(role, attempt.role(role).path, name)]
    return [
        PinnedMember(format_instance(template, key), entry["path"], format_instance(name, key))
        for entry in json.loads(attempt.read(name) or b"")["entries"]
        if entry["status"] == "succeeded" and (key := entry["key"])
    ]
