"""Predicates that aggregate tabled answers: ordered lists, a closure, counts and digests."""

import json
from collections.abc import Iterable

from hornwork.datalog.goals import ALL, GoalTask, make_goal_key
from hornwork.facts import documents
from hornwork.facts.addresses import make_file_address
from hornwork.facts.projections import render_projection
from hornwork.facts.rosters import load_roster
from hornwork.facts.supplier import FactSupplier, fact
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import KEY, format_instance, get_template
from hornwork.text import compute_sha256


class Aggregates(FactSupplier):
    """Each method yields the goal keys that it needs, and returns its rows."""

    KIND = "gathered"

    @fact
    def job(self) -> GoalTask:
        return _expand_templates(job[:2] for job in self._declaration.job_summaries)

    @fact
    def code_jobs(self) -> GoalTask:
        return _expand_templates(
            job[:2] for job in self._declaration.job_summaries if not job.is_model
        )

    @fact
    def model_jobs(self) -> GoalTask:
        return _expand_templates(job[:2] for job in self._declaration.job_summaries if job.is_model)

    @fact
    def gated_jobs(self) -> GoalTask:
        jobs = self._declaration.job_summaries
        return _expand_templates(job[:2] for job in jobs if job.is_gated and not job.is_model)

    @fact
    def role(self) -> GoalTask:
        return _expand_templates(self._declaration.role_rosters.items())

    @fact
    def suspect_jobs(self) -> GoalTask:
        self._add_dependency("directory problem")
        files = self._state.files
        return _expand_templates(
            (job.name, job.each)
            for job in self._declaration.iter_declared_jobs()
            if any(
                KEY in spec.target or files.get_problem(make_file_address(spec))
                for spec in job.inputs.values()
                if spec.kind == InputKind.FILE
            )
        )

    @fact
    def partial_roles(self) -> GoalTask:
        templates = (name for name, roster in self._declaration.role_rosters.items() if roster)
        roles = filter(None, map(self._declaration.find_role, templates))
        return _expand_templates((role.name, role.each) for role in roles if role.partial)

    @fact
    def roleless_jobs(self) -> GoalTask:
        names = (job.name for job in self._declaration.job_summaries if job.is_model)
        jobs = filter(None, map(self._declaration.find_declared_job, names))
        return _expand_templates((job.name, job.each) for job in jobs if not job.role)

    def _load_items(self, roster: str) -> GoalTask:
        for (version,) in (yield make_goal_key("member", roster)):
            if parsed := load_roster(self._state, roster, str(version)):
                return parsed.items
        return {}

    @fact
    def listed(self, roster: str) -> GoalTask:
        return tuple((key,) for key in sorted((yield from self._load_items(roster))))

    @fact
    def included(self, roster: str) -> GoalTask:
        items = yield from self._load_items(roster)
        return tuple((key,) for key, item in items.items() if item.include)

    @fact
    def item_version(self, roster: str, fields_json: str) -> GoalTask:
        items = yield from self._load_items(roster)
        try:
            fields = json.loads(fields_json) if items else None
            return tuple(
                (key, compute_sha256(documents.render_item(item.record, fields)))
                for key, item in items.items()
            )
        except (ValueError, TypeError):
            # Only a query can pass a `fields_json` that is not an array of names.
            return ()

    @fact
    def item_value(self, roster: str, field: str) -> GoalTask:
        from hornwork.loader.members import get_field_text

        items = yield from self._load_items(roster)
        return tuple(
            (key, (get_field_text(item.record, field) or "").strip()) for key, item in items.items()
        )

    @fact
    def projected_version(self, kind: str, address: str, version: str) -> GoalTask:
        content = yield from render_projection(self._state, kind, address, version)
        return () if content is None else ((compute_sha256(content),),)

    @fact
    def template_key(self, template: str) -> GoalTask:
        roster = self._declaration.role_rosters.get(template)
        return (yield make_goal_key("listed", roster)) if roster else ()

    @fact
    def failed_key_count(self, template: str) -> GoalTask:
        count = 0
        for (name,) in (yield make_goal_key("dropped", ALL)):
            if get_template(str(name)) == template:
                count += bool((yield make_goal_key("counted_failure", str(name))))
        if not count:
            return ()
        keys = yield make_goal_key("template_key", template)
        outcomes = yield make_goal_key("outcome", template, ALL)
        total = len(keys) - sum(status == "skipped" for _, status, _ in outcomes)
        role = self._declaration.require_role(template, templates=True)
        limit = role.max_failed_count
        return ((count, total, total * role.max_failed_percent // 100 if limit is None else limit),)

    @fact
    def judgment_depends_transitively(self, job: str) -> GoalTask:
        reached: dict[str, None] = {}
        stack = [job]
        while stack:
            for (other,) in (yield make_goal_key("judgment_depends_on", stack.pop())):
                if other not in reached:
                    reached[str(other)] = None
                    stack.append(str(other))
        return tuple((other,) for other in sorted(reached))

    @fact
    def coverage_document(self, viewer: str) -> GoalTask:
        return ((compute_sha256((yield from self.render_coverage(viewer))),),)

    @fact
    def fold_document(self, template: str) -> GoalTask:
        if self._declaration.find_role(template) is None:
            return ()
        return ((compute_sha256((yield from self.render_fold(template))),),)

    def render_coverage(self, viewer: str) -> GoalTask:
        """Return the bytes of the coverage input of `viewer`."""
        members = yield make_goal_key("visible_member", viewer, ALL)
        claims = yield make_goal_key("claim", viewer, ALL)
        return documents.render_coverage(members, claims, (yield make_goal_key("dropped", ALL)))

    def render_fold(self, template: str) -> GoalTask:
        """Return the bytes of a fold input over `template`."""
        role = self._declaration.require_role(template, templates=True)
        return documents.render_fold(role, (yield make_goal_key("outcome", template, ALL)))


def _expand_templates(declared: Iterable[tuple[str, str | None]]) -> GoalTask:
    """Return the names in order, with each template replaced by its instances."""
    names: list[tuple[str]] = []
    for name, roster in declared:
        if roster is None:
            names.append((name,))
        else:
            names += [
                (format_instance(name, str(key)),)
                for (key,) in (yield make_goal_key("listed", roster))
            ]
    return tuple(names)
