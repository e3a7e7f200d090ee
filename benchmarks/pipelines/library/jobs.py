"""The pipeline's code jobs."""


def list_items(attempt):
    return {"items": attempt.read("source")}


def check_draft(candidate, attempt):
    if candidate.data.startswith(b"TODO"):
        yield "Remove the TODO."


def join_drafts(attempt):
    drafts = attempt.read_members("draft")
    return {"summary": b"".join(draft for _, draft in sorted(drafts.items()))}
