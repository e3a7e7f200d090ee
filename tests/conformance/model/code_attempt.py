"""The object that the model passes to a handler in place of the engine's."""

import json

from .declaration import Relation, get_key
from .records import Judgment, Pin, RejectedError, compute_sha256


class CodeAttempt:
    """Implements the part of `hornwork.CodeAttempt` that the generated handlers use."""

    def __init__(self, declaration, job, pins):
        self.job = job.name
        self.key = job.key
        self.inputs = job.inputs
        self.job_parameters = job.parameters
        self._declaration = declaration
        self._declared = job
        self._pins = pins
        self._staged = []

    def read(self, name):
        pin = self._pins[name]
        if pin is None or isinstance(pin.version, bytes):
            return pin and pin.version
        if isinstance(pin.version, Judgment):
            refusal = pin.version
            header = f"refusal: {refusal.id}\nversion: {compute_sha256(refusal.version)}"
            return f"---\n{header}\n---\n{refusal.findings}".encode()
        if self.inputs[name].kind == "fold":
            entries = [{"key": get_key(role), "status": status} for role, status in pin.version[1:]]
            return json.dumps({"entries": entries}).encode()
        return repr(pin.version).encode()

    def read_members(self, name):
        return {
            self._declaration.get_path(role): content for role, content in self._pins[name].members
        }

    def judge(self, subject, *, outcome, scope=(), findings="", overrides=(), needs_approval=""):
        staged = (subject, outcome, scope, findings, tuple(overrides), needs_approval)
        self._staged.append(staged)

    def iter_judgments(self, outputs):
        """The staged judgments, with subjects and scopes resolved against the pins."""
        pins = self._get_judgeable_inputs()
        subjects = pins | {
            name: Pin(outputs[name], self._declared.role) for name in self._declared.outputs[:1]
        }
        for name, outcome, scope, findings, overrides, needs_approval in self._staged:
            subject = subjects[name]
            yield {
                "role": subject.role,
                "version": subject.version,
                "outcome": outcome,
                "findings": findings,
                "overrides": overrides,
                "needs_approval": bool(needs_approval),
                "scope": {
                    relation: _get_target_version(relation.get_other_end(subject.role), pins)
                    for declared in scope
                    for relation in self._expand_relation(declared, subject.role, pins)
                },
            }

    def _get_judgeable_inputs(self):
        pins = {name: pin for name, pin in self._pins.items() if pin and pin.role}
        for name, source in self.inputs.items():
            if source.kind == "fold" and self._pins[name]:
                for role, content in self._pins[name].members:
                    pins[f"{name}[{get_key(role)}]"] = Pin(content, role)
        return pins

    def _expand_relation(self, declared, subject_role, pins):
        own_key = self.key or get_key(subject_role)
        keys = [own_key] if own_key else sorted(filter(None, map(get_key, pins)))
        return self._declaration.expand_relation(Relation.parse(declared), keys)


def _get_target_version(role, pins):
    versions = {pin.version for pin in pins.values() if pin.role == role}
    if len(versions) != 1:
        raise RejectedError(f"{len(versions)} versions of {role} among the inputs")
    return versions.pop()
