"""A contract's `fields` mean what JSON Schema says, or the contract is rejected."""

import json

import pytest

import hornwork
from hornwork.loader.contracts import load_contract
from tests.support.harness import save_file


def load_schema(library, fields, **files):
    save_file(library / "contracts/c.yaml", f"description: x\nfields: {fields}\n")
    for name, schema in files.items():
        save_file(library / f"{name}.json", json.dumps(schema))
    return load_contract(str(library), "contracts/c.yaml").schema


def is_valid(schema, value):
    return not list(schema.iter_errors(value))


@pytest.mark.parametrize(
    ("fields", "valid", "invalid"),
    [
        ("{multipleOf: 0.01}", 19.99, 19.995),
        ("{format: date-time}", "2026-01-02T03:04:05Z", "at noon"),
        ("{format: uri}", "https://example.org/a", "no uri"),
        (
            "{type: array, x-note: 1, items: {properties: {requierd: false}}}",
            [{}],
            [{"requierd": 1}],
        ),
    ],
)
def test_keywords_are_enforced(tmp_path, fields, valid, invalid):
    schema = load_schema(tmp_path, fields)
    assert is_valid(schema, valid) and not is_valid(schema, invalid)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("{type: object, requierd: [a]}", "Did you mean required"),
        ("{properties: {a: {min_length: 1}}}", "Did you mean minLength"),
        ("{items: {max: 1}}", "Did you mean maximum"),
        ("{properties: {a: {format: phone}}}", "format phone cannot be checked"),
        ("{properties: {a: {$ref: '#/$defs/b'}}}", "does not resolve"),
        ("{$ref: missing.json}", "does not resolve"),
        ("{$ref: ../../outside.json}", "does not resolve"),
        ("{$ref: '#'}", "refers to itself"),
        ("{$ref: ../typo.json}", "Did you mean properties"),
        ("{$ref: ../invalid.json}", "invalid.json is not a valid JSON Schema"),
        ("{type: text}", "fields is not a valid JSON Schema"),
        ("{risk: {enum: [low]}}", "checks nothing"),
    ],
)
def test_a_schema_that_would_check_less_than_it_says_is_rejected(tmp_path, fields, message):
    save_file(tmp_path / "outside.json", "{}")
    with pytest.raises(hornwork.DefectsError, match=f"c.yaml:2: .*{message}"):
        load_schema(tmp_path / "library", fields, typo={"propertes": {}}, invalid={"type": 1})


def test_references_resolve_transitively_and_can_be_inlined(tmp_path):
    files = {
        "contracts/row": {"properties": {"a": {"$ref": "types.json#/$defs/count"}}},
        "types": {"$defs": {"count": {"type": "integer"}}},
    }
    schema = load_schema(tmp_path, "{items: {$ref: row.json}}", **files)
    assert schema.files == ["contracts/row.json", "types.json"]
    assert is_valid(schema, [{"a": 1}]) and not is_valid(schema, [{"a": "1"}])
    assert schema.inline_references() == {"items": {"properties": {"a": {"type": "integer"}}}}


def test_a_recursive_schema_validates_but_cannot_be_inlined(tmp_path):
    schema = load_schema(tmp_path, "{type: array, items: {$ref: '#'}}")
    assert is_valid(schema, [[[]]]) and not is_valid(schema, [[1]])
    assert schema.inline_references() is None
