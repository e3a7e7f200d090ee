"""Checks explanations against the rule files' text, and against answers computed with no cache."""

import re
import shutil

import hornwork
from hornwork.cli import main
from hornwork.cli.why import iter_explanation_lines
from hornwork.datalog.goals import ALL
from hornwork.datalog.memo_cache import CACHE_FILE
from hornwork.datalog.parser import parse_query
from hornwork.datalog.syntax import COMPARISONS, Variable
from hornwork.explanations.why import build_explanation
from hornwork.session import open_session


def check_explanations(run, scratch, depth, select=list):
    """Check the explanations that `select` picks among the run, its jobs and their attempts."""
    shutil.rmtree(scratch, ignore_errors=True)
    shutil.copytree(run, scratch, ignore=shutil.ignore_patterns(CACHE_FILE))
    with open_session(run) as session, open_session(scratch, read_only=True) as cold:
        checker, states = ProofChecker(cold.rules), {}
        jobs = [job for (job,) in session.rules.query_rows("job")]
        heads = {job: session.records.get_head(job) for job in jobs}
        attempts = [f"{job}@{head.opened}" for job, head in heads.items() if head.opened]
        for name in select([None, *jobs, *attempts]):
            short = build_explanation(session, name)
            text = "\n".join(iter_explanation_lines("run", name, short))
            assert len(text.splitlines()) <= 40, text
            assert "\n" not in short.summary
            assert not short.summary.endswith(":") or "failed" in short.summary, text
            checker.check(short.proof, is_complete=False)
            checker.check(build_explanation(session, name, depth=depth).proof, is_complete=True)
            states[name] = short.state
    return {job: state for job, state in states.items() if job in heads}


def check_next_call(run, scratch, states):
    """A call on a copy of the run does what `why` and `preview` predict."""
    forecast = hornwork.preview(run)
    actions = {item.job: item.fate for item in forecast.jobs}
    kinds = {item.name: item.kind for item in hornwork.inspect(scratch).jobs}
    runnable = [job for job, state in states.items() if state == "runnable"]
    assert runnable == [job for job, fate in actions.items() if fate in ("run", "hand out")]
    status = hornwork.advance(scratch)
    handed_out = [item.job for item in status.handouts]
    if any(stop.kind == "circle" for stop in status.stops):
        return
    if code := [job for job in runnable if kinds[job] == "code"]:
        assert status.ran[0] == code[0]
    else:
        assert status.ran == [] or handed_out
        assert handed_out[:1] == runnable[:1]
        assert set(handed_out) <= set(runnable) or status.ran
    # A job that a new roster brings cannot be named beforehand.
    unpredicted = {
        job for job in (*status.ran, *handed_out) if job in states and job not in actions
    }
    assert not unpredicted, forecast


def check_remedies(run, scratch, jobs):
    """Run each remedy on a copy of the run, check that it is recorded, and list the commands."""
    offered = (remedy for name in (None, *jobs) for remedy in hornwork.explain(run, name).remedies)
    commands = {(item.command[1], *item.command[3:]) for item in offered}
    actions_argv = [argv for argv in sorted(commands) if argv[0] in ("judge", "waive", "cancel")]
    for verb, *argv in actions_argv:
        shutil.rmtree(scratch, ignore_errors=True)
        shutil.copytree(run, scratch)
        assert main.run_command([verb, str(scratch), *argv]) == 0, (verb, argv)
        assert len(hornwork.log(scratch).events) > len(hornwork.log(run).events), (verb, argv)
    return [verb for verb, *_ in actions_argv]


class ProofChecker:
    """Checks each step of a proof against an evaluator and the rules."""

    def __init__(self, rules):
        self.rules, self.book = rules, rules.rule_set
        self.by_label = {r.label: r for p in self.book.predicates.values() for r in p.rules}

    def is_true(self, name, terms):
        if name in COMPARISONS:
            return terms[0] != terms[1] if name == "!=" else terms[0] >= terms[1]
        keys = terms[: self.book.predicates[name].key_count]
        known = [key for key in keys if not isinstance(key, Variable)]
        rows = self.rules.query_rows(name, *map(str, known), *[ALL][: len(keys) - len(known)])
        pattern = terms[len(known) :]
        return any(all(map(is_matching_term, pattern, row)) for row in rows)

    def check(self, step, is_complete):
        if re.match(r"\w+\(", step.goal):
            (goal,) = parse_query(step.goal, self.book)
            assert self.is_true(goal.predicate, goal.terms) == step.holds, step
            if step.label:
                self.check_instance(step, goal, is_complete)
            elif step.holds:
                assert not self.book.predicates[goal.predicate].rules, step
            elif is_complete and step.steps:
                self.check_failure(step, goal)
        for item in step.steps:
            self.check(item, is_complete)

    def check_instance(self, step, goal, is_complete):
        rule = self.by_label[step.label]
        assert step.source == f"{rule.file}:{rule.line}"
        assert (rule.head.predicate, *map(str, substitute_values(rule.head, step))) == (
            goal.predicate,
            *goal.terms,
        )
        for literal in rule.body:
            holds = self.is_true(literal.predicate, substitute_values(literal, step))
            assert holds != literal.negated, (step, literal)
        if is_complete and (children := [item for item in step.steps if not item.follows]):
            child_predicates = {
                item.goal.partition("(")[0] for item in children if re.match(r"\w+\(", item.goal)
            }
            assert child_predicates == {item.predicate for item in rule.body} - set(COMPARISONS), (
                step
            )

    def check_failure(self, step, goal):
        """Each rule that applicable_labels apply is children to be defeated."""
        rules = self.book.predicates[goal.predicate].rules
        applicable_labels = {
            r.label for r in rules if all(map(is_matching_term, r.head.terms, goal.terms))
        }
        assert {item.defeats for item in step.steps} == applicable_labels, step


def is_matching_term(left, right):
    return isinstance(left, Variable) or isinstance(right, Variable) or str(left) == str(right)


def substitute_values(literal, step):
    terms = literal.terms
    return [step.values.get(t.name, t) if isinstance(t, Variable) else t for t in terms]
