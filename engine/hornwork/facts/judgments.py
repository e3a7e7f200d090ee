"""Facts about judgments. Those that a later record can change read the judgment index."""

import re

from hornwork.datalog.syntax import Rows
from hornwork.facts.supplier import FactRows, FactSupplier, fact
from hornwork.model.records import Judgment
from hornwork.store.judgment_index import make_index_key
from hornwork.text import truncate_line


class JudgmentFacts(FactSupplier):
    """Reads judgments by id and by index key."""

    def _lookup(self, *key_parts: str) -> list[Judgment]:
        self._add_dependency("topic", index_key := make_index_key(*key_parts))
        return self._records.lookup_judgments(index_key)

    def _lookup_objections(self, kind: str, role: str, *key_parts: str) -> list[Judgment]:
        """Refusals and approval requests are rare, so those of a role share one dependency key."""
        self._add_dependency("objection", role)
        return self._records.lookup_judgments(make_index_key(kind, role, *key_parts))

    def _lookup_ids(self, *key_parts: str) -> Rows:
        return _list_ids(self._lookup(*key_parts))

    @fact
    def judgment(self, judgment_id: str) -> Rows:
        if judgment := self._records.find_judgment(judgment_id):
            return ((judgment.judge, judgment.role, judgment.version, str(judgment.outcome)),)
        return ()

    @fact
    def recorded_by(self, judgment_id: str) -> Rows:
        if judgment := self._records.find_judgment(judgment_id):
            return ((judgment.record,),)
        return ()

    @fact
    def findings(self, judgment_id: str) -> FactRows:
        if judgment := self._records.find_judgment(judgment_id):
            text = self._versions.read_text(judgment.findings)
            # Strip headings, so that truncation keeps the first finding.
            excerpt = truncate_line(re.sub(r"(?m)^#+ .*", "", text)) or truncate_line(text)
            yield (excerpt or "(no findings)",)

    @fact
    def in_scope(self, judgment_id: str) -> FactRows:
        if judgment := self._records.find_judgment(judgment_id):
            yield from ((relation,) for relation in judgment.scope)

    @fact
    def overrides(self, judgment_id: str) -> FactRows:
        if judgment := self._records.find_judgment(judgment_id):
            yield from ((refusal,) for refusal in judgment.overrides)

    @fact
    def latest_when_judged(self, judgment_id: str) -> Rows:
        if (judgment := self._records.find_judgment(judgment_id)) and judgment.latest:
            return ((judgment.latest,),)
        return ()

    @fact
    def recorded_after(self, later_id: str, earlier_id: str) -> FactRows:
        later, earlier = map(self._records.find_judgment, (later_id, earlier_id))
        if later and earlier and later.number > earlier.number:
            yield ()

    @fact
    def last_acceptance(self, role: str) -> Rows:
        return self._lookup_ids("accepted", role)

    @fact
    def acceptance_before(self, judgment_id: str) -> FactRows:
        if (judgment := self._records.find_judgment(judgment_id)) and judgment.before:
            yield (judgment.before,)

    @fact
    def last_acceptance_per_judge(self, role: str) -> Rows:
        return self._lookup_ids("judges", role)

    @fact
    def last_refusal(self, role: str, version: str) -> Rows:
        return _list_ids(self._lookup_objections("refused", role, version))

    @fact
    def operator_refusal(self, role: str, version: str) -> Rows:
        return _list_ids(self._lookup_objections("vetoed", role, version))

    @fact
    def accepted_after(self, refusal_id: str) -> FactRows:
        if refusal := self._records.find_judgment(refusal_id):
            for acceptance in self._lookup("acceptances", refusal.role, refusal.version):
                if acceptance.number > refusal.number:
                    yield (acceptance.id,)

    @fact
    def accepted_since(self, record_id: str, role: str, version: str) -> FactRows:
        for acceptance in self._lookup("acceptances", role, version):
            if self._records.get(acceptance.record).seq > self._records.get(record_id).seq:
                yield (acceptance.id,)

    @fact
    def last_match(self, role: str, version: str, outcome: str, relation: str) -> FactRows:
        judgments = self._lookup("match", role, version, outcome, relation)
        return [(judgment.judge, judgment.id) for judgment in judgments]

    @fact
    def newest_acceptance(self, role: str, version: str, topic: str, against: str) -> Rows:
        return self._lookup_ids("claim", role, version, topic, against)

    @fact
    def same_claim_before(self, judgment_id: str, topic: str) -> FactRows:
        if (judgment := self._records.find_judgment(judgment_id)) and topic in judgment.same_before:
            yield (judgment.same_before[topic],)

    @fact
    def accepted_by(self, judge: str) -> FactRows:
        judgments = self._lookup("by", judge)
        return [(judgment.id, judgment.role, judgment.version) for judgment in judgments]

    @fact
    def acceptance_of(self, role: str, version: str) -> Rows:
        return self._lookup_ids("acceptances", role, version)

    @fact
    def approval_request(self, role: str) -> FactRows:
        judgments = self._lookup_objections("approval", role)
        return [(item.id, item.version, truncate_line(item.approval_reason)) for item in judgments]

    @fact
    def supplied(self, judgment_id: str) -> Rows:
        judgment = self._records.find_judgment(judgment_id)
        if judgment and self._records.get(judgment.record).supplied:
            return ((),)
        return ()


def _list_ids(judgments: list[Judgment]) -> Rows:
    return tuple([(judgment.id,) for judgment in judgments]) if judgments else ()
