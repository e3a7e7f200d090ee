"""What workers write: new bytes, the same bytes again, earlier bytes, or nothing."""

import json

from .actions import WorkerOutput
from .model.declaration import get_template

KEYS = ("a", "b", "c")


def make_passing_output(attempt):
    """A new, good draft that refuses nothing."""
    items = [{"key": key, "title": "First"} for key in KEYS[:2]]
    return WorkerOutput(
        attempt.id, {"text": _encode_draft(attempt, quality="good", items=items, serial="w")}
    )


def draw_output(chooser, snapshot, attempt, finishable):
    job = snapshot.declaration.get_job(attempt.job)
    earlier = [entry.outputs["text"] for entry in snapshot.records.list_completions(job)]
    kinds = {"new": 16, "nothing": 1}
    if earlier:
        kinds |= {"same": 6 if attempt.pins["refusal"] else 3, "earlier": 8 * (len(earlier) > 1)}
    kind = chooser.pick_weighted(kinds)
    outputs = {}
    if kind == "new":
        outputs["text"] = _draw_draft(chooser, snapshot, job, attempt, finishable)
    elif kind != "nothing":
        outputs["text"] = earlier[-1] if kind == "same" else chooser.pick(earlier[:-1])
    if "notes" in job.outputs and chooser.draw_boolean(60):
        outputs["notes"] = chooser.pick([b"I disagree.", b"I still disagree."])
    # A problem file beside an output withholds publication until the operator acts.
    has_problem = not finishable and chooser.draw_boolean(5 if outputs else 70)
    return WorkerOutput(attempt.id, outputs, has_problem)


def _draw_draft(chooser, snapshot, job, attempt, finishable):
    name = get_template(job.name)
    fields = {
        "quality": chooser.pick_weighted(
            {"good": 6, "weak": 3, "bad": 1 if name == "roster" else 2}
        )
    }
    if name == "brief":
        weights = {"complete": 12, "blocked": 5, "misspelled": 0 if finishable else 1}
        fields["disposition"] = chooser.pick_weighted(weights)
    elif name == "roster":
        fields |= _draw_roster(chooser, snapshot, finishable)
    elif name == "audit":
        subjects = [entry for entry, source in job.inputs.items() if source.kind == "role"]
        fields["refuses"] = chooser.pick_subset(subjects, 35)
        fields["remark"] = chooser.pick(["Checked.", "Checked\r\ntwice: é\n"])
    return _encode_draft(attempt, **fields)


def _draw_roster(chooser, snapshot, finishable):
    items = []
    for key in chooser.pick_weighted({"a": 4, "ab": 6, "ba": 4, "b": 2, "cab": 1, "": 1}):
        # Mostly as before, so that a new roster leaves some of its items untouched.
        item = snapshot.items.get(key, {"key": key, "title": "First", "note": "None"}).copy()
        item.pop("include", None)
        edits = [{}, {}, {}, {"title": "Second"}, {"note": "Some"}, {"include": True}]
        items.append(item | chooser.pick([*edits, {"include": False}]))
    if finishable:
        return {"items": items}
    if items and chooser.draw_boolean(5):
        items.append({"key": items[0]["key"].upper()})
    return {"items": items, "open": chooser.draw_boolean(10)}


def _encode_draft(attempt, serial="", **fields):
    # No job name goes in, so different roles sometimes hold the very same bytes.
    defaults = {"disposition": "complete", "refuses": [], "remark": "Checked."}
    serial += attempt.id.rpartition("@")[2]
    return json.dumps({"serial": serial} | defaults | fields).encode()
