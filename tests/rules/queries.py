"""Queries and edits the rules directly, where a command would show only part of the answer."""

import hornwork
from hornwork.facts import rule_files
from hornwork.session import open_session


def query_rows(harness, predicate, *keys):
    with open_session(harness.run) as session:
        return set(session.rules.query_rows(predicate, *keys))


def query_single_column(harness, predicate, *keys):
    """Return each row as its non-empty values joined by spaces."""
    return {" ".join(filter(None, row)) for row in query_rows(harness, predicate, *keys)}


def list_remedy_commands(harness, name=None):
    """Return the commands that `why` offers, each without `hornwork` and the run."""
    remedies = hornwork.explain(harness.run, name).remedies
    return [" ".join([remedy.command[1], *remedy.command[3:]]) for remedy in remedies]


def add_rules(monkeypatch, text):
    """Load `text` as one more rule file."""
    texts = (*rule_files.read_rule_files(), ("added.dl", text))
    monkeypatch.setattr(rule_files, "read_rule_files", lambda: texts)
