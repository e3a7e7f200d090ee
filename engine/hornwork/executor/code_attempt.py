"""The argument of a handler: its pinned inputs, the fixed type, and `judge`."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from hornwork.errors import InputError
from hornwork.executor.judgments import PendingJudgment, stage_judgment
from hornwork.executor.pins import fill_parameters, get_pinned_members
from hornwork.facts.addresses import make_file_address
from hornwork.loader.importer import HandlerImporter
from hornwork.model.identifiers import split_key, strip_key_placeholders
from hornwork.model.plan import CodeJob, Input, Role
from hornwork.model.records import ABSENT, OPERATOR
from hornwork.session import Session
from hornwork.store.judgment_index import make_index_key
from hornwork.text import compute_sha256, encode_canonical_json, format_suggestion


class _ReadOnlyDict(dict[str, str]):
    """Unlike `MappingProxyType`, a `dict` subclass can be passed to `json.dumps`."""

    def _reject_change(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("attempt.parameters is read-only. Change a copy: dict(attempt.parameters).")

    def __reduce__(self) -> tuple[type, tuple[dict[str, str]]]:
        return dict, (dict(self),)

    __setitem__ = __delitem__ = __ior__ = _reject_change
    clear = pop = popitem = setdefault = update = _reject_change


class CodeAttempt:
    """One attempt of a code job, as its handler sees it."""

    def __init__(
        self, session: Session, job: CodeJob, pins: dict[str, str], attempt_id: str
    ) -> None:
        self._session, self._job, self._pins = session, job, pins
        self._pending_judgments: list[PendingJudgment] = []
        self._workspace: Path | None = None
        self._has_read_parameters = False
        self._assumed_roles: dict[str, None] = {}
        self._members: dict[str, dict[str, str]] = {}
        self.id: str = attempt_id
        self.job: str = job.name
        self.key: str | None = job.key
        self.outputs: tuple[str, ...] = job.outputs
        # The role that the job fills.
        self.fills: str | None = job.role

    @property
    def inputs(self) -> Mapping[str, Input]:
        """The job's declared inputs. Each has a `kind`, a `target` and, if it has one, a `role`."""
        return dict(self._job.inputs)

    @property
    def parameters(self) -> Mapping[str, str]:
        """The run's parameters, read-only."""
        self._has_read_parameters = True
        return _ReadOnlyDict(self._session.declaration.parameters)

    @cached_property
    def job_parameters(self) -> dict[str, str]:
        """The job's own parameters, with their placeholders filled in."""
        return fill_parameters(self._session, self._job, lambda: str(self.workspace))

    def job_words(self, name: str) -> list[str]:
        """A job parameter split as a shell would, then filled in, so a value stays one word."""
        words = {str(n): word for n, word in enumerate(shlex.split(self._job.parameters[name]))}
        job = replace(self._job, parameters=words)
        return list(fill_parameters(self._session, job, lambda: str(self.workspace)).values())

    def function(self, dotted: str) -> Callable[..., Any]:
        """A function by its dotted path, imported as handlers are."""
        return HandlerImporter(self._session.library, rescan=False).import_handler(dotted)

    def outputs_of(self, job: str) -> tuple[str, ...]:
        """The names of another job's outputs."""
        return self._session.declaration.require_job(job).outputs

    @property
    def run_dir(self) -> Path:
        """The run's directory."""
        return Path(self._session.handouts).parent

    @property
    def run_id(self) -> str:
        """The run's random id."""
        return self._session.declaration.run_id

    @property
    def library(self) -> Path:
        """The directory that holds the plan's files."""
        return Path(self._session.library)

    @property
    def started_in(self) -> Path:
        """The working directory at start: the base of a relative path in a parameter."""
        return Path(self._session.location.started_in)

    def resolve_path(self, path: str) -> Path:
        """Return the real path that a parameter names, after any move or copy of the project."""
        location, path = self._session.location, os.path.expanduser(path)
        if not Path(path).is_relative_to(location.run_dir):
            path = location.rebase_path(path)
        return Path(os.path.realpath(os.path.join(location.started_in, path)))

    def summarize_run(self) -> dict[str, Any]:
        """Return the run's `revision` and `usage` now. They are not tracked inputs."""
        from hornwork.store.usage import summarize_usage

        usage = asdict(summarize_usage(self._session))
        return {"revision": self._session.declaration.revision, "usage": usage}

    @property
    def layout(self) -> dict[str, str]:
        """Each role's path in the artifact. A template's path has `{key}` in it."""
        return {role.name: role.path for role in self._session.declaration.iter_declared_roles()}

    @property
    def relations(self) -> list[str]:
        """Every relation of the type, as `origin:kind:partner`."""
        roles = self._session.declaration.iter_declared_roles()
        names = (
            strip_key_placeholders(relation.name) for role in roles for relation in role.relations
        )
        return list(dict.fromkeys(names))

    @property
    def type_text(self) -> str:
        """The text of the type, as the run fixed it."""
        return self._session.declaration.type_text

    @property
    def type_spec(self) -> str:
        """The type's path in the library."""
        return self._session.declaration.type_spec

    def role(self, name: str) -> Role:
        """One role of the type, such as `report` or `review[a]`, with its path and relations."""
        return self._session.declaration.require_role(name, templates=True)

    def is_permitted(self, role: str) -> bool:
        """Return whether `role` may have a member now. If so, the job reruns once it may not."""
        if self._session.scheduler.is_left_out(role):
            return False
        self._assumed_roles[role] = None
        return True

    def get_previous_outcomes(self, unchanged_inputs: Iterable[str]) -> dict[str, str]:
        """Return `{role: outcome}` for the judgments of this job's previous completion.

        The result is empty if that completion pinned any of `unchanged_inputs` differently.
        """
        completed = self._session.records.get_head(self.job).completed
        record = self._session.records.get(completed) if completed else None
        if record is None or any(record.pins.get(n) != self._pins[n] for n in unchanged_inputs):
            return {}
        return {judgment.role: judgment.outcome for judgment in record.judgments}

    def installation_defects(self, role: str, data: bytes) -> list[str]:
        """Why `data` cannot be the member of `role`: an invalid choice, or an invalid roster."""
        return self._session.declaration.list_installation_errors(self.role(role), data)

    @property
    def workspace(self) -> Path:
        """An empty directory for scratch files, removed after the attempt."""
        if self._workspace is None:
            self._workspace = Path(self._session.handouts, self.id, "workspace")
            self._workspace.mkdir(parents=True, exist_ok=True)
        return self._workspace

    @property
    def effect_key(self) -> str:
        """The same for each retry of this work, so that a handler can recognise its effect."""
        completed = self._session.records.get_head(self.job).completed
        work: list[object] = [self.run_id, self.job, self._pins, completed]
        # Revision 1 is left out, so that the keys of a format 1 run stay the same.
        if (revision := self._session.declaration.revision) > 1:
            work.append(revision)
        return compute_sha256(encode_canonical_json(work))

    def version(self, name: str) -> str | None:
        """The SHA-256 that an input is pinned at, or None if it is absent."""
        if (key := split_key(name)[1]) is not None:
            source = split_key(name)[0]
            input_spec = self._get_input(source)
            role = f"{input_spec.role}[{key}]" if input_spec.origin == "fold" else key
            return self._get_pinned_members(source).get(role)
        self._get_input(name)
        return None if self._pins[name] == ABSENT else self._pins[name]

    def read(self, name: str) -> bytes | None:
        """An input's pinned bytes, or None if it is absent. A directory reads as its listing."""
        if (version := self.version(name)) is None:
            return None
        input_spec = self._job.inputs.get(name)
        if input_spec is not None and input_spec.kind == "file":
            return self._session.files.read(make_file_address(input_spec), version)
        return self._session.read_version(version)

    def read_files(self) -> dict[str, bytes]:
        """The pinned file inputs that are under the library, by library path."""
        contents: dict[str, bytes] = {}
        for name, input_spec in self._job.inputs.items():
            if input_spec.kind != "file" or self._pins[name] == ABSENT:
                continue
            path = os.path.relpath(
                self._session.files.resolve_path(input_spec.target), self._session.library
            )
            if path.split(os.sep)[0] == os.pardir:
                continue
            if self._session.files.is_directory(input_spec.target):
                files = self.read_tree(name).items()
                contents |= {os.path.normpath(f"{path}/{inner}"): data for inner, data in files}
            else:
                contents[path] = self._session.files.read(input_spec.target, self._pins[name])
        return contents

    def read_tree(self, name: str) -> Mapping[str, bytes]:
        """The files of a directory input by relative path, read lazily; or one file by name."""
        input_spec = self._get_input(name)
        if input_spec.kind != "file":
            raise InputError(
                f"read_tree needs a file input, and {name} is a {input_spec.kind} input."
            )
        if self._pins[name] == ABSENT:
            return {}
        return self._session.files.read_tree(make_file_address(input_spec), self._pins[name])

    def read_members(self, name: str) -> dict[str, bytes]:
        """The members that a coverage or fold input pins, by artifact path."""
        get_path, read_version = self._session.declaration.get_role_path, self._session.read_version
        members = self._get_pinned_members(name)
        return {get_path(role): read_version(version) for role, version in members.items()}

    def read_workers(self, name: str) -> dict[str, dict[str, str]]:
        """For each member that a coverage or fold input pins, by role, who made it.

        Each has `job` and `attempt`, and `model`, `effort` and `origin` where they were reported.
        `approved_by`, `overridden_by` and `supplied_by` name an operator who did so.
        """
        records, contents = self._session.records, {}
        accepted_roles = {j.role for j in records.lookup_judgments(make_index_key("by", OPERATOR))}
        for role, version in self._get_pinned_members(name).items():
            job = self._session.declaration.require_role(role).filler or ""
            if record := records.find_completion_by_output(job, version):
                contents[role] = {"job": job, "attempt": record.id, **record.worker}
                if record.supplied:
                    contents[role]["supplied_by"] = record.operator or OPERATOR
                if role in accepted_roles:
                    contents[role] |= self._find_approvers(role, version)
        return contents

    def _find_approvers(self, role: str, version: str) -> dict[str, str]:
        records, approvers = self._session.records, {}
        refusals = records.lookup_judgments(make_index_key("refused", role, version))
        for judgment in records.lookup_judgments(make_index_key("acceptances", role, version)):
            if judgment.judge == OPERATOR:
                approvers["approved_by"] = name = records.get(judgment.record).operator or OPERATOR
                if judgment.overrides or any(r.number < judgment.number for r in refusals):
                    approvers["overridden_by"] = name
        return approvers

    def judge(
        self,
        subject: str,
        *,
        outcome: str,
        scope: Iterable[str] = (),
        findings: str = "",
        overrides: Iterable[str] = (),
        needs_approval: str = "",
    ) -> None:
        """Accept or refuse an input, or the job's own primary output, once the handler returns.

        With `needs_approval`, a reason, only the operator's acceptance lets it be published.
        """
        self._pending_judgments.append(
            stage_judgment(subject, outcome, scope, findings, overrides, needs_approval)
        )

    def _get_input(self, name: str) -> Input:
        if name not in self._job.inputs:
            raise InputError(
                f"{self.job} has no input {name}. {format_suggestion(name, self._job.inputs)}"
            )
        return self._job.inputs[name]

    def _get_pinned_members(self, name: str) -> dict[str, str]:
        if name not in self._members:
            input_spec = self._get_input(name)
            if input_spec.origin not in ("coverage", "fold"):
                raise InputError(f"{name} is a {input_spec.kind} input, and pins no members.")
            self._members[name] = get_pinned_members(self._session, input_spec, self._pins[name])
        return self._members[name]
