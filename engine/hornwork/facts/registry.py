"""Maps each base predicate to its supplier, and checks that mapping against the rule files."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from hornwork.datalog.syntax import Rows
from hornwork.errors import RuleError
from hornwork.facts.admission import BudgetFacts, DriveFacts, LaunchOrder
from hornwork.facts.aggregates import Aggregates
from hornwork.facts.call import CallFacts
from hornwork.facts.conditions import ConditionFacts
from hornwork.facts.contents import DocumentFacts
from hornwork.facts.files import DirectoryFacts
from hornwork.facts.judgments import JudgmentFacts
from hornwork.facts.keys import KeyFacts
from hornwork.facts.links import LinkFacts
from hornwork.facts.messages import MessageFacts
from hornwork.facts.plan import PlanFacts
from hornwork.facts.publication import PublicationFacts
from hornwork.facts.records import RecordFacts
from hornwork.facts.reuse import ReuseFacts
from hornwork.facts.revisions import FoldComparison, RevisionFacts
from hornwork.facts.supplier import FactSupplier, RunState

if TYPE_CHECKING:
    from hornwork.datalog.goals import GoalTask
    from hornwork.datalog.syntax import RuleSet

SUPPLIER_CLASSES: tuple[type[FactSupplier], ...] = (
    PlanFacts,
    KeyFacts,
    RecordFacts,
    JudgmentFacts,
    DocumentFacts,
    CallFacts,
    ReuseFacts,
    PublicationFacts,
    DriveFacts,
    BudgetFacts,
    LaunchOrder,
    RevisionFacts,
    FoldComparison,
    DirectoryFacts,
    ConditionFacts,
    LinkFacts,
    MessageFacts,
    Aggregates,
)


@dataclass
class FactRegistry(RunState):
    """The evaluator's source of base facts for one run."""

    def __post_init__(self) -> None:
        self.documents, self.reuse = DocumentFacts(self), ReuseFacts(self)
        self.aggregates = Aggregates(self)
        named = (self.documents, self.reuse, self.aggregates)
        self._suppliers: dict[type, FactSupplier] = {type(supplier): supplier for supplier in named}
        for supplier_class in SUPPLIER_CLASSES:
            self._suppliers.setdefault(supplier_class, supplier_class(self))

    def get_reader(self, name: str) -> Callable[..., Rows]:
        """Return the function from the keys of the base fact `name` to its rows."""
        supplier = self._suppliers[_index_suppliers()[name]]
        return supplier.make_reader(getattr(supplier, name))

    def get_aggregate(self, name: str) -> Callable[..., GoalTask]:
        """Return the generator function that computes the gathered predicate `name`."""
        method: Callable[..., GoalTask] = getattr(self._suppliers[_index_suppliers()[name]], name)
        return method


@cache
def _index_suppliers() -> dict[str, type[FactSupplier]]:
    return {
        name: supplier
        for supplier in SUPPLIER_CLASSES
        for name, method in vars(supplier).items()
        if hasattr(method, "is_fact")
    }


def validate_facts(rule_set: RuleSet) -> None:
    """Raise `RuleError` unless declarations and suppliers agree in name, kind and key count."""
    suppliers = _index_suppliers()
    for name, predicate in rule_set.predicates.items():
        if name not in suppliers and predicate.kind in ("fixed", "fact", "gathered"):
            raise RuleError(f"{predicate.file}:{predicate.line}: {name} has no @fact method.")
    for name, supplier in suppliers.items():
        method = f"{supplier.__name__}.{name}"
        if name not in rule_set.predicates:
            raise RuleError(f"{method} supplies a predicate that no rule file declares.")
        predicate = rule_set.predicates[name]
        key_count = getattr(supplier, name).__code__.co_argcount - 1
        if (predicate.kind, predicate.key_count) != (supplier.KIND, key_count):
            raise RuleError(
                f"{predicate.file}:{predicate.line}: {name} is declared `{predicate.kind}` with "
                f"key count {predicate.key_count}, but {method} is `{supplier.KIND}` with "
                f"key count {key_count}."
            )
