"""The fields of a member: real numbers, any top-level value, and keys as typed."""

import pytest

from hornwork import InputError
from hornwork.loader.members import find_installation_errors, parse_member, parse_roster
from hornwork.model.plan import Role


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("m.json", "[0.90, 12.50, 1e-3]", [0.9, 12.5, 0.001]),
        ("m.yaml", "[0.90, 1e-3, +5, 007, no, '1.10']", [0.9, 0.001, 5, "007", "no", "1.10"]),
        ("m.yaml", "text", "text"),
        ("m.md", "---\n# A comment\ntotal: 2500.00\n---\nBody", {"total": 2500}),
        ("m.md", "---\n\nA paragraph between rules.\n\n---\nBody", {}),
    ],
)
def test_fields_have_their_json_types(path, text, expected):
    assert parse_member(path, text.encode()).fields == expected


@pytest.mark.parametrize(
    ("path", "text"),
    [("m.json", "NaN"), ("m.json", "[1e999]"), ("m.yaml", "a: .nan"), ("m.yaml", "a: -.inf")],
)
def test_a_number_must_be_finite(path, text):
    with pytest.raises(InputError, match="not a finite number"):
        parse_member(path, text.encode())


def test_keys_and_choices_stay_as_typed():
    role = Role("roster", "roster.yaml", choices={"release": ("1.10",)})
    data = b"release: 1.10\nitems: [{key: 1.10}, {key: 1.1}]"
    assert list(parse_roster(role, data).items) == ["1.10", "1.1"]
    assert find_installation_errors(role, data, {}) == []


@pytest.mark.parametrize(
    ("page_path", "other_path", "is_collision"),
    [
        ("pages/{key}.md", "PAGES/a.md", True),
        ("pages/{key}.md", "pages/a.md/inner.md", True),
        ("{key}.md", "a.md", True),
        ("{key}/page.md", "a", True),
        ("pages/{key}.md", "pages/{key}.MD", True),
        ("pages/{key}.md", "pages/b.md", False),
        ("pages/{key}.md", "notes/{key}.md", False),
    ],
)
def test_a_key_whose_path_collides_makes_a_roster_invalid(page_path, other_path, is_collision):
    other = Role("other", other_path, each="rows" if "{key}" in other_path else None)
    templates = ("page", "other") if other.each else ("page",)
    roster = Role("rows", "rows.json", roster=True, templates=templates)
    roles = {"rows": roster, "page": Role("page", page_path, each="rows"), "other": other}
    errors = find_installation_errors(roster, b'{"items": [{"key": "a"}]}', roles)
    assert bool(errors) == is_collision
