"""Checks a candidate's fields, sections and citations against its contracts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hornwork.handlers.candidates import Candidate, is_markdown
from hornwork.handlers.citations import citation_findings
from hornwork.handlers.sections import is_section_confirmed
from hornwork.loader.contracts import Contract, is_contract, is_schema_file, parse_contract
from hornwork.text import truncate_line

if TYPE_CHECKING:
    from hornwork import CodeAttempt

_MAX_MESSAGE_LENGTH = 300


def read_contracts(attempt: CodeAttempt) -> list[Contract]:
    """Parse the job's pinned contracts.

    Raises `DefectsError`: an invalid contract fails the check, and refuses no worker.
    """
    inputs = attempt.inputs
    if not any(map(is_contract, inputs, inputs.values())):
        return []
    schema_files = tuple(
        (spec.target, data)
        for name, spec in inputs.items()
        if is_schema_file(name, spec) and (data := attempt.read(name)) is not None
    )
    return [
        parse_contract(str(attempt.library), spec.target, data, schema_files)
        for name, spec in inputs.items()
        if is_contract(name, spec) and (data := attempt.read(name)) is not None
    ]


def check_contract(attempt: CodeAttempt, contract: Contract, candidate: Candidate) -> Iterator[str]:
    """Yield each violation of `contract`, links excepted."""
    if contract.schema:
        yield from _check_fields(contract, candidate)
    for title in contract.sections:
        if is_section_confirmed(candidate.body, title):
            continue
        if not (sections := candidate.markdown.find_sections(title)):
            yield f"Add a section with the heading `## {title}`."
        elif not any(sections):
            yield f"The section {title} is empty. Fill it in."
    if contract.cited_input is not None:
        files = attempt.read_tree(contract.cited_input)
        directory = os.path.basename(attempt.inputs[contract.cited_input].target)
        yield from citation_findings(
            candidate, files, contract.cited_sections, directory_name=directory
        )


def _check_fields(contract: Contract, candidate: Candidate) -> Iterator[str]:
    root = "the front matter" if is_markdown(candidate.path) else "the fields"
    for error in contract.schema.iter_errors(candidate.fields):
        path = ".".join(map(str, error.absolute_path))
        location, message = f"the field `{path}`" if path else root, error.message
        if len(message) > _MAX_MESSAGE_LENGTH:
            message = f"it violates `{error.validator}: {error.validator_value}`"
        yield f"Change {location}: {truncate_line(message, _MAX_MESSAGE_LENGTH)}."
