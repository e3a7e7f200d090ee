"""The parser rejects, by file and line, the rules that pyDatalog would silently get wrong."""

import pytest

from hornwork.datalog.parser import parse_rule_set
from hornwork.errors import RuleError
from hornwork.facts.rule_files import read_rule_files
from tests.mutants.mutations import generate_mutants

DECLARATIONS = """\
# + {From} leads to {To}.
# - {From} leads nowhere.
fact edge(From; To)

# - {From} does not reach {To}.
KIND reaches(From; To)

# [step] {From} leads to {To}.
reaches(From, To) <= edge(From, To)

# [steps] {From} reaches {To}.
reaches(From, To) <= (
"""


def load_rule(*literals, kind="tabled"):
    """Parse `DECLARATIONS` with a rule body that starts at line 13."""
    text = DECLARATIONS.replace("KIND", kind) + "    " + "\n    & ".join(literals) + ")\n"
    return parse_rule_set((("paths.dl", text),))


def test_tabled_recursion_loads():
    rule_set = load_rule("edge(From, Next)", "reaches(Next, To)", "~edge(To, _)")
    assert [len(rule.body) for rule in rule_set.predicates["reaches"].rules] == [1, 3]


@pytest.mark.parametrize(
    ("literals", "message"),
    [
        (["edge(From, Next)", "egde(Next, To)"], r"14: egde is not declared\. Did you mean edge"),
        (["edge(From, Next)", "edge(Next, To, To)"], r"14: wrong arity: .*edge\(From, To\)"),
        (["edge(From, To)", "edge(To)"], "14: wrong arity"),
        (["~edge(From, To)", "edge(From, To)"], "13: negation over the unbound To"),
        (["From != To", "edge(From, To)"], "13: a comparison is over an unbound"),
        (["edge(Next, To)", "edge(From, Next)"], "13: From of edge must be bound"),
        (["edge(From, Next)"], "12: no literal binds To"),
        (["edge(From, To)", "print(open('x'))"], "14: .* is not a literal"),
    ],
)
def test_an_invalid_literal_is_rejected(literals, message):
    with pytest.raises(RuleError, match=rf"^paths\.dl:{message}"):
        load_rule(*literals)


def test_untabled_recursion_is_rejected():
    with pytest.raises(RuleError, match=r"^paths\.dl:6: untabled recursion: reaches -> reaches"):
        load_rule("edge(From, Next)", "reaches(Next, To)", kind="derived")


@pytest.mark.parametrize("declaration", ["tabled p(A; B, C) by C", "derived p(A; B) by B"])
def test_an_index_is_on_the_first_output_of_a_tabled_predicate(declaration):
    with pytest.raises(RuleError, match=r"^p\.dl:2: `by` must name the first output"):
        parse_rule_set((("p.dl", f"# - No.\n{declaration}\n"),))


def test_a_mutant_lacks_exactly_what_its_name_says():
    body = "    edge(From, To)\n    & ~edge(To, _)\n    & From != To)\n"
    texts = (("paths.dl", DECLARATIONS.replace("KIND", "tabled") + body),)
    shapes = {
        mutant.name: None
        if mutant.is_refused_by_loader(texts)
        else [
            [literal.predicate for literal in rule.body]
            for rule in parse_rule_set(mutant.apply(texts)).predicates["reaches"].rules
        ]
        for mutant in generate_mutants(texts)
    }
    assert shapes == {
        "step": [["edge", "edge", "!="]],
        "step without edge(From, To)": None,
        "steps": [["edge"]],
        "steps without edge(From, To)": None,
        "steps without ~edge(To, _)": [["edge"], ["edge", "!="]],
        "steps without From != To": [["edge"], ["edge", "edge"]],
    }


def test_no_two_mutants_of_the_rules_share_a_name():
    names = [mutant.name for mutant in generate_mutants(read_rule_files())]
    assert len(set(names)) == len(names)
