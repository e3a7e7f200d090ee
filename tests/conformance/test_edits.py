"""Long-lived short-form runs under `drive`: edits to the source, instructions and plan."""

import json
import zlib
from random import Random

import pytest

import hornwork
from tests.support.harness import read_directory, save_file


class Project:
    """A CSV of rows, a verified draft for each row, and a summary of all drafts.

    Its worker always succeeds, and its answer depends only on the inputs that trigger the job.
    """

    def __init__(self, directory):
        self.directory, self.library = directory, directory / "library"
        self.rows = {key: {"text": key * 2, "note": ""} for key in "abc"}
        self.files = {f"{name}.md": "Write it." for name in ("draft", "audit", "summary", "title")}
        self.files["contract.yaml"] = "sections: [Draft]"
        self.type = {
            "rows": {"path": "rows.json"},
            "draft": {"path": "drafts/{key}.md", "each": "rows", "partial": True},
            "audit": {
                "path": "audits/{key}.md",
                "each": "rows",
                "partial": True,
                "relations": {"verifies": ["draft"]},
            },
            "summary": {"path": "summary.md"},
        }
        self.roles = {
            "rows": {"items": "rows.csv", "key": "id"},
            "draft": {"instruction": "draft.md", "contract": "contract.yaml", "fields": ["text"]},
            "audit": {"instruction": "audit.md", "fields": []},
            "summary": {"instruction": "summary.md", "reads": ["draft"]},
        }

    def toggle_title_role(self):
        if self.type.pop("title", None) is None:
            self.type["title"] = {"path": "title.md"}
            self.roles["title"] = {"instruction": "title.md", "reads": ["summary"]}
        else:
            del self.roles["title"]

    def drive(self, name="run"):
        """Save the project, drive the run `name` to publication, and return the jobs called."""
        lines = [f"{key},{row['text']},{row['note']}\n" for key, row in self.rows.items()]
        plan = {"type": "type.yaml", "roles": self.roles, "publish": "{run}-published"}
        documents = {
            "rows.csv": "".join(["id,text,note\n", *lines]),
            "type.yaml": json.dumps({"roles": self.type}),
            "plan.yaml": json.dumps(plan),
        }
        for path, text in (self.files | documents).items():
            save_file(self.library / path, text)
        calls = []

        def answer(handout):
            calls.append(handout.job)
            return _compute_answer(handout)

        plan_path = self.library / "plan.yaml"
        result = hornwork.drive(self.directory / name, plan=plan_path, worker=answer, amend=True)
        assert (result.stops, result.left_out, len(result.published)) == ([], [], 1)
        return " ".join(sorted(calls))

    def read_published(self, name="run"):
        files = read_directory(self.directory / f"{name}-published")
        del files["manifest.json"]
        return files


def _compute_answer(handout):
    # Read a fold's members, but not its document: that has their paths, which trigger nothing.
    prefixes = ("instruction", "item", "summary", "draft[")
    inputs = [handout.read(name) for name in handout.inputs if name.startswith(prefixes)]
    inputs += [handout.read("draft")] if handout.job.startswith("audit") else []
    checksum = zlib.crc32(repr((inputs, handout.parameters)).encode())
    return f"decision: accept\n\n## Draft\n\n{checksum}\n"


def test_twenty_mixed_edits_make_exactly_the_calls_that_they_need(tmp_path):
    project = Project(tmp_path)
    rows, files, roles, type_roles = project.rows, project.files, project.roles, project.type
    everything = "audit[a] audit[b] audit[c] draft[a] draft[b] draft[c] summary"
    assert project.drive() == everything

    def move_instruction():
        files["moved.md"] = files["summary.md"]
        roles["summary"]["instruction"] = "moved.md"

    edits = [
        (lambda: rows["a"].update(text="new"), "audit[a] draft[a] summary"),
        (lambda: rows["b"].update(note="unread"), ""),
        # The earlier completions are reused.
        (lambda: rows["a"].update(text="aa"), ""),
        (lambda: rows.update(d={"text": "dd", "note": ""}), "audit[d] draft[d] summary"),
        (lambda: rows.pop("c"), "summary"),
        (lambda: rows.update(a=rows.pop("a")), ""),
        (lambda: files.update({"summary.md": "Shorter."}), "summary"),
        (lambda: files.update({"audit.md": "Stricter."}), "audit[a] audit[b] audit[d]"),
        (lambda: files.update({"draft.md": "Longer."}), everything.replace("[c]", "[d]")),
        (lambda: files.update({"contract.yaml": "sections: [draft]"}), ""),
        (lambda: roles["draft"].update(retries=5), ""),
        (project.toggle_title_role, "title"),
        (lambda: roles["summary"].update(parameters={"tone": "dry"}), "summary title"),
        (lambda: type_roles["draft"].update(path="pages/{key}.md"), ""),
        (move_instruction, ""),
        (lambda: type_roles["title"].update(relations={"cites": ["summary"]}), ""),
        (lambda: rows["d"].update(text="new"), "audit[d] draft[d] summary title"),
        (project.toggle_title_role, ""),
        (lambda: roles["draft"].update(fields=["text", "note"]), everything.replace("[c]", "[d]")),
        (lambda: rows["b"].update(note="read"), "audit[b] draft[b] summary"),
    ]
    assert len(edits) == 20
    for index, (edit, expected_calls) in enumerate(edits, 1):
        edit()
        assert project.drive() == expected_calls, f"edit {index}"


def _apply_random_edit(project, random):
    key, text = random.choice("abcd"), random.choice(["one", "two", "three", "four"])
    role = random.choice([name for name in project.roles if name != "rows"])
    edits = [
        lambda: project.rows.update({key: {"text": text, "note": ""}}),
        lambda: key != "a" and project.rows.pop(key, None),
        lambda: project.files.update({"draft.md": text}),
        lambda: project.files.update({f"{role}.md": text}),
        lambda: project.roles[role].update(parameters={"tone": text}),
        lambda: project.roles[role].update(retries=random.randrange(3)),
        lambda: project.type[role].update(path=f"{text}/{project.type[role]['path']}"),
        project.toggle_title_role,
    ]
    random.choice(edits)()


@pytest.mark.parametrize("seed", range(3))
def test_any_edits_end_published_with_every_key_and_equal_a_fresh_run(tmp_path, seed):
    project, random = Project(tmp_path), Random(seed)
    for _ in range(6):
        project.drive()
        for _ in range(random.randint(1, 3)):
            _apply_random_edit(project, random)
    project.drive()
    published = project.read_published()
    for key in project.rows:
        assert project.type["draft"]["path"].format(key=key) in published
    project.drive("fresh")
    assert published == project.read_published("fresh")
