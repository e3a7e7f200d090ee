"""Which judgments hold, and the inputs that depend on that: judgments and coverage."""

import functools

from .approval import Approval
from .declaration import get_key
from .members import memoize
from .records import OPERATOR, Pin, get_last

JUDGMENT_DEPENDENT_KINDS = ("judgment", "coverage")


def find_cycle_nodes(edges):
    """The nodes that can reach themselves."""
    cycle_nodes = set()
    for start in edges:
        reached, frontier = set(), list(edges[start])
        while frontier:
            node = frontier.pop()
            if node not in reached:
                reached.add(node)
                frontier += edges.get(node, ())
        if start in reached:
            cycle_nodes.add(start)
    return cycle_nodes


def _get_owner(relation):
    """Return the role whose review `relation` is part of, if any."""
    if get_key(relation.partner) and not get_key(relation.origin):
        return relation.partner if relation.kind == "verifies" else None
    return relation.origin


class Holding(Approval):
    """Snapshot layer: holding judgments and coverage."""

    @functools.cached_property
    def judgment_cycle(self):
        """The jobs whose judgments depend on each other, which leaves holding undefined."""
        edges = {
            judgment: self._list_supporting_judgments(judgment)
            for judgment in self.records.judgments
            if any(source.kind in JUDGMENT_DEPENDENT_KINDS for source, _ in judgment.basis)
            and self._is_fresh(judgment)
        }
        return {judgment.judge for judgment in find_cycle_nodes(edges)}

    def _list_supporting_judgments(self, judgment):
        job = self._get_judge_job(judgment)
        supports = []
        for source, _ in judgment.basis:
            if source.kind == "judgment":
                supports += self._list_matching_judgments(job, source)[-1:]
            elif source.kind == "coverage":
                supports += self._list_scoped_acceptances(job)
        return supports

    def _get_judge_job(self, judgment):
        return None if judgment.judge == OPERATOR else self.declaration.get_job(judgment.judge)

    @memoize
    def _is_fresh(self, judgment):
        if judgment.judge != OPERATOR and self.records.is_amended(judgment.judge, judgment):
            return False
        job = self._get_judge_job(judgment)
        return all(
            self.read(job, source) == pin
            for source, pin in judgment.basis
            if source.kind not in JUDGMENT_DEPENDENT_KINDS
        )

    @memoize
    def holds(self, judgment):
        return self._is_fresh(judgment) and all(
            self.read(self._get_judge_job(judgment), source) == pin
            for source, pin in judgment.basis
            if source.kind in JUDGMENT_DEPENDENT_KINDS
        )

    def _list_matching_judgments(self, job, source):
        return [
            judgment
            for judgment in self.records.list_judgments(
                source.target, self.get_member(source.target)
            )
            if judgment.outcome == source.outcome
            and source.relation in judgment.scope
            and judgment.judge != job.name
        ]

    def _read_judgment(self, job, source):
        latest = get_last(self._list_matching_judgments(job, source))
        if latest is None or not self.holds(latest):
            return None
        return Pin(("claim", latest.version, latest.scope[source.relation], latest.findings))

    def _list_scoped_acceptances(self, job):
        return [
            judgment
            for judgment in self.records.judgments
            if judgment.accepts
            and self.members.get(judgment.role) == judgment.version
            and not (job and (judgment.judge == job.name or judgment.role == job.role))
        ]

    def _read_coverage(self, job, _source):
        return self._compute_coverage(job)

    @memoize
    def _compute_coverage(self, job):
        roles = [
            role
            for role in self.roles
            if role not in self.dropped_roles and not (job and role == job.role)
        ]
        members = {role: self.members[role] for role in roles if role in self.members}
        if self._is_roster_blocked():
            return None
        if any(other.role is None or other.role in members for other in self.unapproved_jobs):
            return None
        for role in roles:
            if self.has_failed(role) or (self.is_required(role) and role not in members):
                return None
        if any(self.records.list_vetoes(role, version) for role, version in members.items()):
            return None
        holding = [
            candidate for candidate in self._list_scoped_acceptances(job) if self.holds(candidate)
        ]
        if members.keys() - {judgment.role for judgment in holding}:
            return None
        claims = {
            (relation, judgment.role)
            for judgment in holding
            for relation, other_end in judgment.scope.items()
            if members.get(relation.get_other_end(judgment.role)) == other_end
        }
        covered = {relation for relation, _ in claims}
        for relation in self.declaration.list_relations(self.keys):
            if members.keys() >= set(relation.ends) and relation not in covered:
                return None
        version = "coverage", frozenset(claims), tuple(self.dropped_roles)
        return Pin(version, members=tuple(members.items()))

    def _is_roster_blocked(self):
        return bool(self.templates_over_failure_limit or (self.roster and self.roster.get("open")))

    def is_role_blocked(self, role):
        """Return whether anything but a missing approval keeps `role` from being published."""
        if role in self.dropped_roles:
            return False
        if (version := self.members.get(role)) is None:
            return self.has_failed(role) or self.is_required(role)
        holding = [j for j in self._list_scoped_acceptances(None) if self.holds(j)]
        covered = {
            relation
            for judgment in holding
            for relation, other_end in judgment.scope.items()
            if self.members.get(relation.get_other_end(judgment.role)) == other_end
        }
        return bool(
            self.has_failed(role)
            or (role == self.declaration.roster and self._is_roster_blocked())
            or self.records.list_vetoes(role, version)
            or all(judgment.role != role for judgment in holding)
            or any(
                _get_owner(relation) == role and self.members.keys() >= set(relation.ends)
                for relation in self.declaration.list_relations(self.keys)
                if relation not in covered
            )
        )

    @functools.cached_property
    def publishable(self):
        return not self.judgment_cycle and self._compute_coverage(None) is not None

    def _list_latest_acceptances(self):
        listed = self.declaration.list_role_names(self.items)
        acceptances = (j for j in self.records.judgments if j.accepts and j.role in listed)
        return {(candidate.judge, candidate.role): candidate for candidate in acceptances}.values()

    def list_stale_acceptances(self):
        return [
            judgment
            for judgment in self._list_latest_acceptances()
            if judgment.version == self.get_member(judgment.role) and not self.holds(judgment)
        ]

    def list_historical_bases(self):
        return [
            judgment
            for judgment in self._list_latest_acceptances()
            if self.holds(judgment)
            and any(
                source.kind == "handed" and self._is_outdated(pin) for source, pin in judgment.basis
            )
        ]

    def _is_outdated(self, pin):
        return pin and pin.role and self.get_member(pin.role) != pin.version
