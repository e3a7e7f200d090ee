"""The parts of a hand-out that the plan fixes, and that all instances of a template share."""

import os
from weakref import WeakKeyDictionary

from hornwork.model.enums import InputKind
from hornwork.model.identifiers import KEY, get_template, split_address
from hornwork.model.plan import PROJECTION, Input, Job
from hornwork.model.verdict_format import ANY_KEY, APPLY_HANDLER, describe_verdict_format
from hornwork.store.plan_store import PlanStore

_JSON_KINDS = (
    *(InputKind.METADATA, InputKind.ATTEMPT, InputKind.JUDGMENT),
    *(InputKind.ITEM, InputKind.COVERAGE, InputKind.FOLD, PROJECTION),
)
# The prefixes of the inputs that the short form generates to order jobs.
_ORDERING_PREFIXES = ("after.", "verified.")
_template_layouts: "WeakKeyDictionary[PlanStore, dict[str, HandoutLayout]]" = WeakKeyDictionary()


class HandoutLayout:
    """The file names, ordering inputs and verdict format of `job`, which may be a template."""

    def __init__(self, declaration: PlanStore, job: Job) -> None:
        self.output_files = {
            name: _get_file_name(job, name, _get_suffix(declaration, None if index else job.role))
            for index, name in enumerate(job.outputs)
        }
        # A whole file is handed out where it is, so it has no entry.
        self.input_files = {
            name: _get_file_name(job, name, _get_input_suffix(declaration, spec))
            for name, spec in job.inputs.items()
            if spec.kind != InputKind.FILE or spec.is_projection
        }
        self.ordering_inputs = {
            name
            for name, spec in job.inputs.items()
            if name.startswith(_ORDERING_PREFIXES)
            and (spec.order_only or spec.kind == InputKind.JUDGMENT)
        }
        self._subjects: list[str] = []
        self._is_json = False
        if job.role is not None:
            role = declaration.require_role(get_template(job.role), templates=True)
            subjects = [
                relation.partner
                for relation in role.relations
                if relation.kind == "verifies" and get_template(relation.origin) == role.name
            ]
            readers = (declaration.find_declared_job(get_template(n)) for n, _ in role.reader_jobs)
            if subjects and any(getattr(job, "handler", "") == APPLY_HANDLER for job in readers):
                self._subjects = subjects
            self._is_json = role.path.lower().endswith((".json", ".yaml", ".yml"))

    def describe_verdict_format(self, key: str | None) -> str | None:
        """Return the format of the verdict for `key`, or None if no standard handler reads one."""
        subjects = [subject.replace(KEY, key or ANY_KEY) for subject in self._subjects]
        return describe_verdict_format(subjects, is_json=self._is_json) if subjects else None


def get_layout(declaration: PlanStore, job: Job) -> HandoutLayout:
    """Return the layout of `job`, computed once for the instances of a template."""
    if job.key is None:
        return HandoutLayout(declaration, job)
    layouts, name = _template_layouts.setdefault(declaration, {}), get_template(job.name)
    if name not in layouts:
        layouts[name] = HandoutLayout(declaration, declaration.find_declared_job(name) or job)
    return layouts[name]


def _get_suffix(declaration: PlanStore, role: str | None) -> str:
    if role is None:
        return ".md"
    template = declaration.require_role(get_template(role), templates=True)
    return os.path.splitext(template.path)[1].replace(KEY, "")


def _get_file_name(job: Job, name: str, suffix: str) -> str:
    """A name like `notes.json` keeps its own suffix, unless the job also has `notes`."""
    stem, own_suffix = os.path.splitext(name)
    is_unique = stem not in job.outputs and stem not in job.inputs
    return name if own_suffix[1:].isalpha() and is_unique else name + suffix


def _get_input_suffix(declaration: PlanStore, spec: Input) -> str:
    if spec.origin in _JSON_KINDS:
        return ".json"
    if spec.origin == InputKind.OUTPUT and not spec.role:
        # An output named like `file.pdf` keeps its suffix.
        own_suffix = os.path.splitext(split_address(spec.target)[1])[1]
        if own_suffix[1:].isalnum():
            return own_suffix
    return _get_suffix(declaration, spec.role)
