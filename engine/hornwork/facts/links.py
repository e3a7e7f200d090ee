"""Facts about the roles that a code attempt relied on without reading them."""

from hornwork.datalog.syntax import Rows
from hornwork.facts.supplier import FactSupplier, fact


class LinkFacts(FactSupplier):
    """A record never changes, so these facts need no dependency keys."""

    @fact
    def assumed_role(self, record_id: str) -> Rows:
        record = self._records.find(record_id)
        return tuple(zip(record.assumed_roles)) if record and record.assumed_roles else ()
