"""Computes the paths of a hand-out, and the version that each of its copied files holds."""

import os
import time
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from hornwork.executor.handout_layout import get_layout
from hornwork.executor.in_memory_handout import InMemoryHandout
from hornwork.executor.pins import fill_parameters, get_pinned_members
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import get_key
from hornwork.model.plan import Job, ModelJob
from hornwork.model.records import ABSENT, Record
from hornwork.model.results import Handout
from hornwork.session import Session
from hornwork.text import compute_sha256, encode_canonical_json

_TAG_DIGITS = 8
# For the paths that many hand-outs have in common.
_parse_shared_path = lru_cache(256)(Path)


class HandoutPaths:
    """The layout of the hand-out directory of the attempt that the record `opened` opened."""

    def __init__(self, session: Session, job: Job, opened: Record) -> None:
        self._session, self._job, self._opened = session, job, opened
        self._layout = get_layout(session.declaration, job)
        self.directory = f"{session.handouts}/{opened.id}"
        self.problem, self.usage = f"{self.directory}/problem.md", f"{self.directory}/usage.json"

    def get_output_path(self, name: str, subdirectory: str = "outputs") -> str:
        """Return the path of the output `name`, with its role's suffix if it is the primary."""
        # An amendment may have removed an output that the previous attempt gave.
        file_name = self._layout.output_files.get(name) or f"{name}.md"
        return f"{self.directory}/{subdirectory}/{file_name}"

    def list_inputs(self) -> tuple[dict[str, str | None], dict[str, str]]:
        """Return each input's path, and the pinned version at each path that is a copy."""
        session = self._session
        paths: dict[str, str | None] = {}
        copies: dict[str, str] = {}
        for name, input_spec in self._job.inputs.items():
            if (version := self._opened.pins[name]) == ABSENT:
                paths[name] = None
            elif name not in self._layout.input_files:
                paths[name] = session.files.resolve_path(input_spec.target)
            else:
                paths[name] = path = f"{self.directory}/inputs/{self._layout.input_files[name]}"
                copies[path] = version
                for role, member in get_pinned_members(session, input_spec, version).items():
                    label = get_key(role) if input_spec.origin == InputKind.FOLD else role
                    role_path = session.declaration.get_role_path(role)
                    path = f"{self.directory}/members/{name}/{role_path}"
                    paths[f"{name}[{label}]"], copies[path] = path, member
        return paths, copies

    def list_written_paths(self) -> list[str]:
        """List the files that the engine writes in the directory."""
        previous = (
            self.get_output_path(name, "previous") for name in self._get_previous_versions()
        )
        return [f"{self.directory}/prompt.md", *self.list_inputs()[1], *previous]

    def _get_previous_versions(self) -> Mapping[str, str]:
        source = self._opened.previous_lost_attempt or self._opened.previous_completion
        return self._session.records.get(source).outputs if source else {}

    def describe(self) -> Handout:
        """Return the hand-out. This neither reads nor writes its directory."""
        return Handout(**self.load(with_contents=False).to_dict())

    def load(self, *, with_contents: bool = True) -> InMemoryHandout:
        """Return the hand-out with the content of its copied files. This writes nothing."""
        session, job, opened, layout = self._session, self._job, self._opened, self._layout
        assert isinstance(job, ModelJob)
        inputs, copies = self.list_inputs()
        previous_versions = self._get_previous_versions()
        previous = {name: self.get_output_path(name, "previous") for name in previous_versions}
        copies.update(zip(previous.values(), previous_versions.values(), strict=True))
        # The suffix hashes every input's digest, so an input cannot contain it.
        tag_seed = [session.declaration.run_id, opened.id, opened.pins, previous_versions]
        tag_suffix = compute_sha256(encode_canonical_json(tag_seed))[:_TAG_DIGITS]
        workspace, library = f"{self.directory}/workspace", session.location.library
        paths = {
            "prompt": f"{self.directory}/prompt.md",
            "problem": self.problem,
            "workspace": workspace,
            "outputs": {name: self.get_output_path(name) for name in job.outputs},
            "inputs": inputs,
            "previous": previous,
            "usage": self.usage,
        }
        return InMemoryHandout(
            paths,
            {p: session.read_version(v) for p, v in copies.items()} if with_contents else {},
            attempt=opened.id,
            job=job.name,
            key=job.key,
            instruction=job.instruction,
            parameters=fill_parameters(session, job, lambda: workspace),
            age=max(0.0, time.time() - opened.time),
            tags={name: f"{name}-{tag_suffix}" for name in (*job.outputs, "problem")},
            ordering_inputs=[
                name for name in inputs if name.partition("[")[0] in layout.ordering_inputs
            ],
            verdict_format=layout.describe_verdict_format(job.key),
            selections={
                name: {"include": [*spec.include], "exclude": [*spec.exclude], "library": library}
                for name, spec in job.inputs.items()
                if name not in layout.input_files and os.path.isdir(inputs[name] or "")
            },
            library=_parse_shared_path(library),
            temperature=job.temperature,
            max_tokens=job.max_tokens,
        )
