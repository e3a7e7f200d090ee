"""A `RunHarness` for plans in the short form, which use the standard handlers."""

import json

import hornwork
from tests.support.harness import RunHarness, save_file

CLEAN = "## Blockers\n\nnone\n\n## Limits\n\nnone\n"
# The keys that give a role to a code job.
_CODE_KEYS = {"handler", "items", "collect"}


def format_verdict(*blockers):
    return "## Blockers\n\n" + "".join(f"- {b}\n" for b in blockers) + "\n## Limits\n\nnone\n"


def format_roster(*keys):
    return json.dumps({"items": [{"key": key} for key in keys]})


def write_plan(library, roles, type_roles=None, files=None, **plan):
    """Each role gets a path and an instruction, unless it has its own or a handler."""
    declared = {role: {"path": f"{role}.md"} for role in roles}
    for role, extra in (type_roles or {}).items():
        keyed = {"path": f"{role}/{{key}}.md"} if "each" in extra else {"path": f"{role}.md"}
        declared[role] = keyed | extra
    if "roster" in declared:
        declared["roster"]["path"] = "roster.json"
    entries = {
        role: entry if entry.keys() & _CODE_KEYS else {"instruction": f"{role}.txt"} | entry
        for role, entry in roles.items()
    }
    documents = {f"{role}.txt": "Write it.\n" for role in roles} | {
        "type.yaml": json.dumps({"roles": declared}, indent=1),
        "plan.yaml": json.dumps({"type": "type.yaml", "roles": entries, **plan}, indent=1),
    }
    for name, text in (documents | (files or {})).items():
        save_file(library / name, text)
    return library / "plan.yaml"


class ShortFormHarness(RunHarness):
    """A started run of a short-form plan."""

    def __init__(self, directory, roles, type_roles=None, files=None, parameters=None, **plan):
        self.run, self.library = directory / "run", directory / "library"
        self.last, self.handouts = None, {}
        path = write_plan(self.library, roles, type_roles, files, **plan)
        hornwork.start_run(self.run, path, parameters)

    def reply(self, job, text, **auxiliary):
        """Answer one job, with auxiliary outputs. Return the jobs handed out."""
        return self.advance(self.write(job, text, **auxiliary)).handed_out

    def findings(self, job):
        return self.read_handout_input(job, "refusal")


def start_verified_harness(directory, report=None, files=None, **plan):
    """A report and its verifier, with the report handed out."""
    roles = {"report": report or {}, "verification": {}}
    relations = {"verification": {"relations": {"verifies": ["report"]}}}
    harness = ShortFormHarness(directory, roles, relations, files, **plan)
    harness.advance()
    return harness
