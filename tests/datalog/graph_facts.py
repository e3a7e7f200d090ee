"""A small rule set over a mutable graph, for testing the evaluator apart from the domain."""

from hornwork.datalog.evaluator import Evaluator
from hornwork.datalog.goals import make_dependency_key
from hornwork.datalog.memo_cache import MemoCache
from hornwork.datalog.parser import parse_rule_set

RULES = """\
# + Edge.
# - No edge.
fact edge(From; To)
# + Weight.
# - No weight.
fact weight(Node; Weight)
# + Node.
# - No node.
fact listed(; Node)

# - No node.
tabled node(; Node)
# [node] Node.
node(Node) <= listed(Node)

# - No weights.
tabled weights(; Node, Weight) by Node
# [weights] Weights.
weights(Node, Weight) <= (
    node(Node)
    & weight(Node, Weight))

# - Light.
tabled heavy(Node) over node(Node)
# [heavy] Heavy.
heavy(Node) <= (
    weights(Node, Weight)
    & Weight >= 5)

# - Unreachable.
tabled reaches_heavy(From; To) over node(From)
# [direct] Direct.
reaches_heavy(From, To) <= (
    edge(From, To)
    & heavy(To))
# [indirect] Indirect.
reaches_heavy(From, To) <= (
    edge(From, Next)
    & ~heavy(Next)
    & reaches_heavy(Next, To))
"""


class GraphFacts:
    """Supplies `edges` and `weights`, and reports their changes to the open evaluator."""

    def __init__(self, directory, edges, weights):
        self.directory, self.edges, self.weights = str(directory), edges, weights
        self.dependencies, self.cache = {}, None
        self.open_evaluator()

    def open_evaluator(self):
        if self.cache:
            self.cache.close()
        self.cache = MemoCache(self.directory)
        rule_set = parse_rule_set((("graph.dl", RULES),))
        self.evaluator = Evaluator(self.cache, lambda _: rule_set, lambda: self)

    def save_and_reopen(self):
        self.evaluator.memo_table.save({})
        self.open_evaluator()

    def get_reader(self, name):
        def read_rows(node=""):
            self.dependencies[make_dependency_key(name, node)] = None
            if name == "edge":
                return tuple((target,) for target in self.edges.get(node, ()))
            if name == "weight":
                return ((self.weights[node],),) if node in self.weights else ()
            return tuple((node,) for node in self.weights)

        return read_rows

    def set_edges(self, node, targets):
        self.edges[node] = targets
        self.evaluator.invalidate_keys([make_dependency_key("edge", node)])

    def set_weight(self, node, weight):
        keys = [] if node in self.weights else [make_dependency_key("listed")]
        self.weights[node] = weight
        self.evaluator.invalidate_keys([*keys, make_dependency_key("weight", node)])
