"""Parses a contract: a JSON Schema for a member's fields, and its required sections and links."""

import itertools
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

from hornwork.errors import DefectsError, Diagnostic
from hornwork.loader import yaml_nodes
from hornwork.loader.validator import YamlValidator, to_optional_str
from hornwork.model import limits
from hornwork.model.plan import Input, Job

CONTRACT_KEYS = ("description", "fields", "sections", "links", "allow-links", "citations")
CITATION_KEYS = ("input", "sections")


class Contract(NamedTuple):
    """A parsed contract file."""

    # A `json_schema.FieldSchema`, or None if the contract has no `fields`.
    schema: Any
    sections: tuple[str, ...]
    # The roles that the member must link to.
    links: tuple[str, ...]
    # Glob patterns, relative to the artifact, of link targets that need not be members.
    allowed_links: tuple[str, ...]
    # The file input in which citations must resolve.
    cited_input: str | None
    # The sections in which each list item needs a citation.
    cited_sections: tuple[str, ...]


def is_contract(name: str, input_spec: Input) -> bool:
    """Return whether the standard handlers read the input `name` as a contract."""
    return input_spec.kind == "file" and name.partition(".")[0] == "contract"


def is_schema_file(name: str, input_spec: Input) -> bool:
    """Return whether the input `name` is a file that a contract's `$ref` may resolve to."""
    return input_spec.kind == "file" and name.startswith("schema.")


@lru_cache(maxsize=64)
def parse_contract(
    library: str, target: str, data: bytes, files: tuple[tuple[str, bytes], ...] = ()
) -> Contract:
    """Parse the contract at library path `target`, whose content is `data`.

    A `$ref` resolves in `files`, pairs of library path and content. Raises `DefectsError`.
    """
    return _parse_contract(library, target, data, dict(files).get)


def load_contract(library: str, target: str) -> Contract | None:
    """Parse a contract and its `$ref` files from disk; return None if it does not exist."""

    def read_file(path: str) -> bytes | None:
        if not os.path.isfile(path := os.path.join(library, path)):
            return None
        with open(path, "rb") as file:
            return file.read(limits.MAX_DOCUMENT_BYTES + 1)

    data = read_file(target)
    return None if data is None else _parse_contract(library, target, data, read_file)


def add_schema_inputs(jobs: dict[str, Job], library: str) -> dict[str, Job]:
    """Give each job that reads a contract the contract's `$ref` files, as inputs `schema.N`."""

    @cache
    def list_schema_files(target: str) -> list[str]:
        try:
            contract = load_contract(library, target)
        except DefectsError:
            # The validation of the standard handlers reports it.
            return []
        return list(contract.schema.files) if contract and contract.schema else []

    def extend_job(job: Job) -> Job:
        inputs = dict(job.inputs)
        for spec in (spec for name, spec in job.inputs.items() if is_contract(name, spec)):
            for target in list_schema_files(spec.target):
                if not any(is_schema_file(n, s) and s.target == target for n, s in inputs.items()):
                    names = (f"schema.{number}" for number in itertools.count(1))
                    inputs[next(n for n in names if n not in inputs)] = replace(spec, target=target)
        return job if len(inputs) == len(job.inputs) else replace(job, inputs=inputs)

    return {name: extend_job(job) for name, job in jobs.items()}


def _parse_contract(
    library: str, target: str, data: bytes, read_file: Callable[[str], bytes | None]
) -> Contract:
    path = os.path.join(library, target)
    diagnostics: list[Diagnostic] = []
    validator = YamlValidator(path, diagnostics)
    document = yaml_nodes.parse_yaml(yaml_nodes.decode_document(data, path), path, diagnostics)
    top = validator.parse_fields(document, "a contract", CONTRACT_KEYS)
    citations, schema = {}, None
    if "citations" in top:
        citations = validator.parse_fields(top["citations"], "citations", CITATION_KEYS, ("input",))
    if "fields" in top:
        from hornwork.loader.json_schema import FieldSchema

        try:
            schema = FieldSchema(top["fields"], library, path, read_file)
        except DefectsError as error:
            diagnostics += error.defects

    def parse_strings(node: yaml_nodes.Node | None, description: str) -> tuple[str, ...]:
        return tuple(map(str, validator.parse_scalars(node, description)))

    contract = Contract(
        schema,
        parse_strings(top.get("sections"), "sections"),
        tuple(map(str, validator.parse_names(top.get("links"), "links"))),
        parse_strings(top.get("allow-links"), "allow-links"),
        to_optional_str(validator.parse_name(citations.get("input"), "the input of citations")),
        parse_strings(citations.get("sections"), "the sections of citations"),
    )
    if diagnostics:
        raise DefectsError(diagnostics)
    return contract
