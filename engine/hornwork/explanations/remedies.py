"""Turns the remedies that the rules derive into commands."""

import os
from dataclasses import dataclass

from hornwork.datalog.messages import format_message
from hornwork.datalog.prover import Atom, Prover
from hornwork.model.identifiers import describe_address
from hornwork.session import Session


@dataclass(frozen=True)
class Remedy:
    """An action that the operator can take, with the command that performs it."""

    text: str
    # The command's argv, starting with `hornwork`.
    command: list[str]
    # A second command, to run once the first has succeeded.
    then: list[str] | None = None


def list_remedies(session: Session, prover: Prover, run: str, atom: Atom) -> list[Remedy]:
    """Return a remedy for each derivation of `atom`. `run` is the run's path in the commands."""
    remedies = []
    library = ["--library", session.library] if session.is_library_relocated else []
    for node in prover.iter_derivations(atom):
        text, (action, *details) = (
            format_message(prover.rule_set, node, describe_address),
            map(str, node.atom.terms[1:]),
        )
        if action == "start":
            start = _build_start_command(session, run)
            remedies.append(
                Remedy(text, start, ["hornwork", "reuse", start[2], "--reuse-from", run])
            )
        else:
            remedies.append(Remedy(text, [*_build_command(run, action, *details), *library]))
    return remedies


def _build_command(run: str, action: str, subject: str, version: str, detail: str) -> list[str]:
    accept = ["judge", run, subject, "--accept", "--version", version[:12]]
    argv = {
        "advance": ["advance", run],
        "accept": accept,
        "override": [*accept, "--override", detail],
        "cover": [*accept, "--scope", detail],
        "refuse": ["judge", run, subject, "--refuse", "--findings", "Write it again."],
        "rerun": ["rerun", run, subject],
        "rerun-failed": ["rerun", run, subject, "--failed"],
        "waive": ["waive", run, subject, "--reason", "It will do as it is."],
        "cancel": ["cancel", run, subject],
    }
    return ["hornwork", *argv[action]]


def _build_start_command(session: Session, run: str) -> list[str]:
    declaration, number = session.declaration, 2
    stem = run.rstrip("/") if os.path.basename(run.rstrip("/")).strip(".") else session.run_dir
    while os.path.lexists(f"{stem}-{number}"):
        number += 1
    argv = ["hornwork", "start", f"{stem}-{number}", "--plan", plan := session.plan_path]
    argv += [] if os.path.dirname(plan) == session.library else ["--library", session.library]
    for name, value in declaration.parameters.items():
        argv += ["--param", f"{name}={value}"]
    return argv
