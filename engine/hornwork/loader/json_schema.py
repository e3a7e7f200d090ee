"""Compiles a contract's `fields`, and rejects any schema that would check less than it says."""

import os
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import jsonschema
from referencing import Registry
from referencing.exceptions import NoSuchResource, Unresolvable
from referencing.jsonschema import specification_with

from hornwork.errors import DefectsError, Diagnostic
from hornwork.loader import yaml_nodes
from hornwork.loader.members import parse_member
from hornwork.text import truncate_line

_DEFAULT_DIALECT: Any = jsonschema.Draft202012Validator
# Valid keywords that `VALIDATORS` omits: annotations, and operands of other keywords.
_OTHER_KEYWORDS = (
    *("$schema", "$id", "$anchor", "$dynamicAnchor", "$vocabulary", "$comment", "$defs"),
    *("definitions", "title", "description", "default", "examples", "example", "deprecated"),
    *("readOnly", "writeOnly", "contentEncoding", "contentMediaType", "contentSchema"),
    *("then", "else", "minContains", "maxContains", "exclusiveMinimum", "exclusiveMaximum", "id"),
)


class _RecursiveSchemaError(Exception):
    """A `$ref` refers to a schema that contains it."""


class FieldSchema:
    """A JSON Schema whose keywords, formats and references have all been checked.

    The constructor raises `DefectsError`. `read_file` maps a library path to its content or None.
    """

    def __init__(
        self,
        node: yaml_nodes.Node,
        library: str,
        path: str,
        read_file: Callable[[str], bytes | None],
    ) -> None:
        self._library, self._path, self._read_file = library, os.path.abspath(path), read_file
        self._node, self._schema = node, yaml_nodes.to_python(node)
        # The library paths of the files that `$ref` reaches.
        self.files: list[str] = []
        if not isinstance(self._schema, dict):
            raise self._make_error("fields must be a JSON Schema, as in {required: [title]}.")
        self._dialect = _DEFAULT_DIALECT
        if isinstance(self._schema.get("$schema"), str):
            self._dialect = jsonschema.validators.validator_for(self._schema, _DEFAULT_DIALECT)
        self._specification = specification_with(self._dialect.ID_OF(self._dialect.META_SCHEMA))
        self._check_metaschema(self._schema, "fields")

        uri, retrieve = Path(self._path).as_uri(), cache(self._retrieve)
        root = self._specification.create_resource(self._schema)
        registry = Registry(retrieve=retrieve).with_resource(uri, root).crawl()  # type: ignore[call-arg]
        self._resolver = registry.resolver(uri)
        self._check_subschemas(self._schema, self._resolver, set())
        if self._schema and not self._schema.keys() & self._dialect.VALIDATORS:
            raise self._make_error(
                "fields has no JSON Schema keyword, so it checks nothing. "
                "Put the fields under `properties`, and list them under `required`."
            )
        # Without `$schema` at the root, `descend` keeps the extended class.
        self._schema.pop("$schema", None)
        self._validator = jsonschema.validators.extend(  # type: ignore[no-untyped-call]
            self._dialect, {"multipleOf": _validate_multiple_of}
        )({"$ref": uri}, registry=registry, format_checker=_DEFAULT_DIALECT.FORMAT_CHECKER)

    def iter_errors(self, fields: Any) -> Iterator[jsonschema.ValidationError]:
        """Yield each violation of the schema by `fields`."""
        yield from self._validator.iter_errors(fields)

    def inline_references(self) -> dict[str, Any] | None:
        """Return an equivalent schema with no `$ref`, or None if the schema is recursive."""
        try:
            return dict(self._inline(self._schema, self._resolver, ()))
        except _RecursiveSchemaError:
            return None

    def _inline(self, schema: Any, resolver: Any, ancestors: tuple[int, ...]) -> Any:
        if not isinstance(schema, dict):
            return schema
        if id(schema) in ancestors or "$dynamicRef" in schema:
            raise _RecursiveSchemaError
        ancestors += (id(schema),)
        resolver = resolver.in_subresource(self._specification.create_resource(schema))
        subschemas = set(map(id, self._specification.subresources_of(schema)))

        def copy_value(value: Any) -> Any:
            if id(value) in subschemas:
                return self._inline(value, resolver, ancestors)
            if isinstance(value, dict):
                return {key: copy_value(item) for key, item in value.items()}
            return list(map(copy_value, value)) if isinstance(value, list) else value

        omitted = ("$ref", "$defs", "definitions", "$id", "$schema")
        result = {key: copy_value(value) for key, value in schema.items() if key not in omitted}
        if "$ref" not in schema:
            return result
        resolved = resolver.lookup(schema["$ref"])
        target = self._inline(resolved.contents, resolved.resolver, ancestors)
        if isinstance(target, dict) and result.keys() <= {"title", "description"}:
            return target | result
        return {"allOf": [target, result]}

    def _retrieve(self, uri: str) -> Any:
        """Read a `$ref` file, relative to the referring file or else to the library."""
        path, directory = unquote(urlsplit(uri).path), os.path.dirname(self._path)
        for candidate in (path, os.path.join(self._library, os.path.relpath(path, directory))):
            target = os.path.relpath(candidate, self._library)
            is_inside = any(
                Path(os.path.abspath(candidate)).is_relative_to(root)
                for root in (os.path.abspath(self._library), directory)
            )
            if uri.startswith("file:") and is_inside and (data := self._read_file(target)):
                name = candidate if candidate.endswith((".yaml", ".yml", ".json")) else ".json"
                schema = parse_member(name, data).fields
                self._check_metaschema(schema, target)
                self.files.append(target)
                return self._specification.create_resource(schema)
        raise NoSuchResource(ref=uri)  # type: ignore[call-arg]

    def _check_metaschema(self, schema: Any, name: str) -> None:
        try:
            self._dialect.check_schema(schema)
        except jsonschema.SchemaError as error:
            node: Any = self._node
            for step in error.absolute_path if schema is self._schema else ():
                node = node[step]
            message = f"{name} is not a valid JSON Schema: {truncate_line(error.message)}."
            raise DefectsError([Diagnostic(self._path, node.line, message)]) from None

    def _check_subschemas(self, schema: Any, resolver: Any, visited: set[int]) -> None:
        if not isinstance(schema, dict) or id(schema) in visited:
            return
        visited.add(id(schema))
        resolver = resolver.in_subresource(self._specification.create_resource(schema))
        keywords = [*self._dialect.VALIDATORS, *_OTHER_KEYWORDS]
        for key in schema:
            if key not in keywords and (keyword := _find_similar_keyword(key, keywords)):
                message = f"{key} is not a JSON Schema keyword. Did you mean {keyword}?"
                raise self._make_error(message, key)
        formats = _DEFAULT_DIALECT.FORMAT_CHECKER.checkers
        if "format" in schema and schema["format"] not in formats:
            raise self._make_error(
                f"the format {schema['format']} cannot be checked. "
                f"Use `pattern`, or one of {', '.join(sorted(formats))}.",
                schema["format"],
            )
        for reference in (schema[key] for key in ("$ref", "$dynamicRef") if key in schema):
            try:
                resolved = resolver.lookup(reference)
            except (Unresolvable, ValueError) as error:
                cause = error.__cause__ and error.__cause__.__cause__
                if isinstance(cause, DefectsError):
                    raise cause from None
                raise self._make_error(
                    f"the $ref {reference} does not resolve. It must name a part of this schema, "
                    "or a library file that was referenced when the run was started or amended.",
                    reference,
                ) from None
            if resolved.contents is schema:
                raise self._make_error(f"the $ref {reference} refers to itself.", reference)
            self._check_subschemas(resolved.contents, resolved.resolver, visited)
        for subschema in self._specification.subresources_of(schema):
            self._check_subschemas(subschema, resolver, visited)

    def _make_error(self, message: str, text: str | None = None) -> DefectsError:
        """Return an error located at the first scalar of the contract that equals `text`."""
        lines = (scalar.line for scalar in _iter_scalars(self._node) if scalar == text)
        return DefectsError([Diagnostic(self._path, next(lines, self._node.line), message)])


def _iter_scalars(node: yaml_nodes.Node) -> Iterator[yaml_nodes.ScalarNode]:
    if isinstance(node, yaml_nodes.ScalarNode):
        yield node
    else:
        for child in [*node, *node.values()] if isinstance(node, dict) else node:
            yield from _iter_scalars(child)


def _find_similar_keyword(key: str, keywords: list[str]) -> str | None:
    """Return the keyword that `key` probably misspells or abbreviates, such as `max`."""
    if key.startswith("x-"):
        return None
    by_lowercase = {keyword.lower(): keyword for keyword in keywords}
    matches = get_close_matches(key.lower(), by_lowercase, 1, 0.75) or [
        name for name in ("minimum", "maximum") if key.lower() == name[:3]
    ]
    return by_lowercase[matches[0]] if matches else None


def _validate_multiple_of(
    validator: Any, divisor: float, instance: Any, _schema: Any
) -> Iterator[jsonschema.ValidationError]:
    """Divide in decimal: in binary floating point, 19.99 is not a multiple of 0.01."""
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(divisor)):
        yield jsonschema.ValidationError(f"{instance!r} is not a multiple of {divisor}")
