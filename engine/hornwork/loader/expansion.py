"""Expands a plan's `roles` and `publish` into full-form jobs."""

import json
from collections.abc import Mapping
from dataclasses import replace

from hornwork.loader.artifact_type import list_subjects, list_verifiers
from hornwork.loader.generated_jobs import (
    PUBLISH,
    add_partner_inputs,
    has_whole_members,
    make_item_file_job,
    make_judge_job,
    make_writer_job,
)
from hornwork.loader.jobs import JobParser, make_own_refusal_input
from hornwork.loader.precedence import PrecedenceGraph
from hornwork.loader.short_form import (
    ASSEMBLE,
    CHECK,
    ITEMS,
    RoleEntry,
    RoleEntryParser,
    make_member_input,
    make_member_input_name,
)
from hornwork.loader.validator import GeneratedNode
from hornwork.loader.yaml_nodes import Node
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import format_address
from hornwork.model.plan import CodeJob, Input, Job, Role

_MAX_LISTED_JOBS = 12


def make_publish_job(node: Node, job_parser: JobParser, jobs: Mapping[str, Job]) -> dict[str, Job]:
    """Return the job for the plan's `publish` key, by name. The result is empty on an error."""
    validator = job_parser.validator
    if (destination := validator.parse_scalar(node, "`publish`, a directory,")) is None:
        return {}
    if "publish" in jobs:
        validator.report_error(node, "`publish` makes a job of that name. Rename the other.")
        return {}
    job_parser.record_placeholders(destination, False)
    job_parser.locations["publish",] = job_parser.locations["publish", "handler"] = destination
    job = CodeJob(
        name="publish",
        position=len(jobs),
        handler=PUBLISH,
        inputs={"artifact": Input(InputKind.COVERAGE), **make_own_refusal_input("publish")},
        parameters={"destination": str(destination)},
    )
    return {job.name: job}


def _select_check_gates(judge: Job, writer_gates: dict[str, Input]) -> dict[str, Input]:
    """Gate a check as its writer is gated: a refusal over an unverified partner wastes a call."""
    is_check = isinstance(judge, CodeJob) and judge.handler == CHECK
    return {name: gate for name, gate in writer_gates.items() if is_check and gate.required}


class ShortFormExpander:
    """Expands `roles` entries, and orders the result together with `explicit_jobs`."""

    def __init__(
        self, job_parser: JobParser, roles: Mapping[str, Role], explicit_jobs: dict[str, Job]
    ) -> None:
        self.job_parser, self.validator, self.roles = job_parser, job_parser.validator, roles
        self.explicit_jobs = explicit_jobs
        self.entries: dict[str, RoleEntry] = {}
        self._explicit_writers = {job.role: job for job in explicit_jobs.values() if job.role}
        # The output addresses that each explicit job reads, with that job's role.
        self._explicit_reads = {
            (job.role, spec.target)
            for job in explicit_jobs.values()
            for spec in job.inputs.values()
            if spec.kind == InputKind.OUTPUT
        }
        # For each roster over a glob, the job that reads a key's file.
        self._file_jobs: dict[str | None, Job] = {}
        self._ordered_jobs: dict[str, Job] = {}

    def expand(self, node: Node, defaults: Node | None) -> dict[str, Job]:
        """Return the generated and the explicit jobs, in dependency order."""
        self._parse_entries(node, defaults)
        # Explicit jobs go first, so that an explicit check precedes the readers of its role.
        jobs = dict(self.explicit_jobs)
        for entry in self.entries.values():
            if entry.handler == ITEMS:
                self._expand_dataset(entry, jobs)
        library, judges = self.job_parser.library, {}
        for name, entry in self.entries.items():
            self._add_implied_inputs(entry)
            jobs[name] = make_writer_job(entry, self._has_answers_output(name), library)
            if entry.handler != ASSEMBLE:
                judge = make_judge_job(entry, jobs[name], self.roles, self._find_writer, library)
                judges[name] = judge
        graph = PrecedenceGraph(jobs, self.roles, judges)
        self._report_cycles(graph)
        gates = graph.compute_gates()
        ordering_inputs = graph.compute_ordering_inputs()
        for name in graph.sort_jobs():
            entry_or_none = self.entries.get(name)
            extra_inputs = ordering_inputs.get(name, {}) | gates.get(name, {})
            self._append_job(jobs[name], extra_inputs, entry_or_none)
            if name in judges and self._check_job_name(judges[name].name, jobs, name):
                check_gates = _select_check_gates(judges[name], gates[name])
                self._append_job(judges[name], check_gates, entry_or_none)
        return self._ordered_jobs

    def _parse_entries(self, node: Node, defaults: Node | None) -> None:
        parser = RoleEntryParser(self.job_parser, self.roles, defaults)
        for name, value in self.validator.iter_entries(node, "roles"):
            error_count = len(self.validator.diagnostics)
            if name in self.explicit_jobs:
                message = f"role {name} makes a job of that name, and there is another."
                self.validator.report_error(name, f"{message} Rename or remove one.")
            elif entry := parser.parse_entry(name, value):
                self.entries[str(name)] = entry
            else:
                self.job_parser.unparsed_jobs.add(str(name))
            if len(self.validator.diagnostics) > error_count:
                self.job_parser.invalid_jobs |= {str(name), f"check-{name}", f"apply-{name}"}

    def _expand_dataset(self, roster: RoleEntry, jobs: dict[str, Job]) -> None:
        """Add the file job of a glob to `jobs`, or give a table the columns that it must have."""
        name = roster.role.name
        if roster.glob is None:
            if columns := self._list_item_fields(name):
                roster.parameters["columns"] = json.dumps(columns)
            return
        job = make_item_file_job(roster)
        if self._check_job_name(job.name, self.explicit_jobs | self.entries, name):
            jobs[job.name] = self._file_jobs[name] = job
            location = GeneratedNode.from_node(roster.location)
            self.job_parser.generated_locations[job.name] = location
            for key in ((job.name,), (job.name, "each"), (job.name, "handler")):
                self.job_parser.locations[key] = location

    def _list_item_fields(self, roster: str) -> list[str]:
        """Return the fields that some input or condition selects from the items of `roster`."""
        inputs = [job.inputs for job in self.explicit_jobs.values()]
        inputs += [entry.inputs | entry.check_inputs for entry in self.entries.values()]
        fields = {
            field
            for declared in inputs
            for spec in declared.values()
            if (spec.kind, spec.target) == (InputKind.ITEM, roster)
            for field in spec.fields or ()
        }
        conditions = (role.item_condition for role in self.roles.values() if role.each == roster)
        fields.update(condition.field for condition in conditions if condition)
        return sorted(fields - {"key"})

    def _find_writer(self, role: str) -> str | None:
        if role in self.entries:
            return role
        return self._explicit_writers[role].name if role in self._explicit_writers else None

    def _has_answers_output(self, role: str) -> bool:
        """Return whether the writer can decline a blocker: all its verifiers must read that."""
        if role not in self.entries:
            writer = self._explicit_writers.get(role)
            return writer is not None and "answers" in writer.outputs[1:]
        roster, verifiers = self.roles[role].each, list_verifiers(self.roles[role])
        return (
            bool(verifiers)
            and self.entries[role].handler is None
            and all(
                roster in (None, self.roles[name].each)
                if name in self.entries
                else (name, format_address(role, "answers")) in self._explicit_reads
                for name in verifiers
            )
        )

    def _add_implied_inputs(self, entry: RoleEntry) -> None:
        """Add the inputs that follow from the type: subjects, disposition, file and coverage."""
        role, inputs, subjects = entry.role, entry.inputs, list_subjects(entry.role)
        labels = {spec.target: label for label, spec in inputs.items() if has_whole_members(spec)}
        implied = {}
        for subject in subjects:
            spec = make_member_input(self.roles[subject], role)
            if subject not in labels:
                implied[make_member_input_name(subject)] = spec
            else:
                inputs[labels[subject]] = replace(inputs[labels[subject]], order_only=False)
            if spec.kind == InputKind.ROLE and (writer := self._find_writer(subject)):
                # Without this, a writer that returns to an earlier version leaves the run stuck.
                implied[f"{subject}.refusal"] = Input(InputKind.REFUSAL, writer, False)
                if self._has_answers_output(subject):
                    answers = format_address(writer, "answers")
                    implied[f"{subject}.answers"] = Input(InputKind.OUTPUT, answers, False)
        read_roles = {spec.target for spec in inputs.values() if spec.kind == InputKind.ROLE}
        if role.when and role.when.role not in (*read_roles, *subjects, role.each):
            decider = role.when.role
            implied[make_member_input_name(decider)] = Input(InputKind.ROLE, decider, True, True)
        if file_job := self._file_jobs.get(role.each):
            address = format_address(file_job.name, file_job.outputs[0])
            implied["file"] = Input(InputKind.OUTPUT, address)
            if inputs["item"].fields is None:
                inputs["item"] = replace(inputs["item"], fields=("key", "path"))
        has_coverage = any(spec.kind == InputKind.COVERAGE for spec in inputs.values())
        if entry.handler == ASSEMBLE and not has_coverage:
            implied["artifact"] = Input(InputKind.COVERAGE)
        for name, spec in implied.items():
            is_taken = name in entry.criteria or name in entry.check_inputs
            if is_taken or inputs.setdefault(name, spec) != spec:
                message = f"role {role.name} needs the name {name} for the {spec.kind} input"
                location = entry.locations.get(name, entry.location)
                self.validator.report_error(location, f"{message} that its type implies. Rename.")
        if entry.handler == ASSEMBLE:
            # It has no check: it accepts its own output, and so covers its own relations.
            add_partner_inputs(entry, inputs, self.roles, required=True)

    def _report_cycles(self, graph: PrecedenceGraph) -> None:
        for cycle in graph.find_cycles():
            if entries := [self.entries[name] for name in cycle if name in self.entries]:
                names = ", ".join(cycle[:_MAX_LISTED_JOBS]) + ", ..." * (
                    len(cycle) > _MAX_LISTED_JOBS
                )
                hint = "Remove one from `reads`, `after`, `inputs` or `check-inputs`."
                if last := next((entry for entry in entries if entry.handler == ASSEMBLE), None):
                    hint = f"{last.role.name} is assembled last: no other role can depend on it."
                message = f"{names} require each other in a cycle, so the plan can never publish."
                self.validator.report_error(entries[0].location, f"{message} {hint}")

    def _check_job_name(self, name: str, taken: Mapping[str, object], role: str) -> bool:
        if name in taken:
            message = f"role {role} makes a job named {name}, and there is another."
            self.validator.report_error(self.entries[role].location, f"{message} Rename that one.")
        return name not in taken

    def _append_job(self, job: Job, extra: dict[str, Input], entry: RoleEntry | None) -> None:
        """Append `job` with the `extra` inputs, and record the locations of a generated job."""
        inputs = {**job.inputs, **{name: extra[name] for name in extra if name not in job.inputs}}
        self._ordered_jobs[job.name] = replace(job, position=len(self._ordered_jobs), inputs=inputs)
        if entry is None:
            return
        self.job_parser.count_inputs(len(inputs), entry.location)
        locations, generated = self.job_parser.locations, GeneratedNode.from_node(entry.location)
        is_writer = job.name == entry.role.name
        locations[job.name,] = locations[job.name, "role"] = entry.location
        locations[job.name, "each"] = self.job_parser.generated_locations[job.name] = generated
        handler_node = entry.fields.get("handler") if is_writer else None
        locations[job.name, "handler"] = handler_node or entry.location
        # Report each error once: on the check for criteria and check inputs, else on the writer.
        for name, location in entry.locations.items():
            if (name in entry.criteria or name in entry.check_inputs) != is_writer:
                locations[job.name, "inputs", name] = location
