"""Structured output: the JSON Schema that a provider enforces for a hand-out, and its reply."""

import json
from typing import Any, NamedTuple

from hornwork.loader.contracts import load_contract
from hornwork.model.calls import CallResult, Fault
from hornwork.model.plan import OWN_REFUSAL
from hornwork.model.results import Handout
from hornwork.model.verdict_format import VERDICT_SCHEMA, render_verdict
from hornwork.workers.reply import quote_reply, strip_wrapping

_CONTRACT_INPUT = "contract"
# The auxiliary output that is needed only to answer a refusal.
_ANSWERS_OUTPUT = "answers"


class OutputSchema(NamedTuple):
    """The schema of a reply. With `auxiliary_names`, the reply has one property an output."""

    schema: dict[str, Any]
    auxiliary_names: tuple[str, ...]
    is_markdown_verdict: bool

    def parse_reply(self, handout: Handout, reply: str) -> CallResult:
        """Return the outputs in `reply`, or no answer if it is not a JSON object."""
        (primary_name, path), *_ = handout.outputs.items()
        content = strip_wrapping(reply.encode(errors="replace"), path.with_suffix(".json")).strip()
        try:
            # The job's check refuses a repeated key, unless rewriting the reply would hide it.
            is_rewritten = self.auxiliary_names or self.is_markdown_verdict
            document = json.loads(
                content, object_pairs_hook=_build_object if is_rewritten else None
            )
            if not isinstance(document, dict):
                raise TypeError
            outputs = {}
            if self.auxiliary_names and primary_name in document:
                outputs = {
                    name: (document.get(name) or "").encode() for name in self.auxiliary_names
                }
                document = document[primary_name]
                content = json.dumps(document, ensure_ascii=False, indent=2).encode()
            if self.is_markdown_verdict:
                content = render_verdict(document).rstrip().encode()
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            error = f"The reply is not the JSON object that was requested. {quote_reply(content)}"
            return CallResult(fault=Fault.TRANSIENT, error=error)
        outputs = {name: text for name, text in outputs.items() if text.strip()}
        return CallResult({primary_name: content + b"\n", **outputs})


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(document := dict(pairs)) < len(pairs):
        raise ValueError("A key is repeated.")
    return document


def build_output_schema(handout: Handout) -> OutputSchema | None:
    """Return the schema for a verdict, or for a JSON role with a contract; otherwise None."""
    (primary_name, path), *auxiliary_outputs = handout.outputs.items()
    is_json = path.suffix.lower() == ".json"
    schema = None
    if contract_path := handout.inputs.get(_CONTRACT_INPUT):
        contract = load_contract(str(handout.library), str(contract_path)) if is_json else None
        schema = contract and contract.schema and contract.schema.inline_references()
    elif handout.verdict_format:
        schema = VERDICT_SCHEMA
    if not schema or "properties" not in schema or _has_open_object(schema):
        return None
    schema = {"type": "object", **schema}
    is_refused = handout.inputs.get(OWN_REFUSAL) is not None
    names = tuple(name for name, _ in auxiliary_outputs if is_refused or name != _ANSWERS_OUTPUT)
    if names:
        properties = {primary_name: schema} | {name: {"type": "string"} for name in names}
        schema = {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }
    # JSON is valid YAML.
    return OutputSchema(schema, names, path.suffix.lower() not in (".json", ".yaml", ".yml"))


def _has_open_object(schema: object) -> bool:
    """Return whether an object has keys with no schema, which providers would forbid."""
    if isinstance(schema, list):
        return any(map(_has_open_object, schema))
    if not isinstance(schema, dict):
        return False
    properties, required = schema.get("properties", {}), schema.get("required")
    if schema.get("type") == "object" and not properties:
        return True
    if isinstance(required, list) and any(name not in properties for name in required):
        return True
    return _has_open_object(list(schema.values()))
