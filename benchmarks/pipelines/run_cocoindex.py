"""The pipeline on CocoIndex: a memoized component per item, around memoized model calls."""

import asyncio
import os

import workload

os.environ.update(
    COCOINDEX_DISABLE_USAGE_TRACKING="1", COCOINDEX_DB=str(workload.get_directory() / "state")
)

import cocoindex

check_draft = cocoindex.fn(workload.check_draft)
write_draft = cocoindex.fn(memo=True)(workload.write_draft)
verify_draft = cocoindex.fn(memo=True)(workload.verify_draft)


@cocoindex.fn(memo=True)
async def process_item(text: str) -> str:
    feedback = None
    while feedback := check_draft(draft := write_draft(text, feedback)):
        pass
    verify_draft(draft)
    return draft


@cocoindex.fn
async def process_all() -> str:
    mounts = {
        key: cocoindex.use_mount(cocoindex.component_subpath(key), process_item, text)
        for key, text in workload.read_items().items()
    }
    drafts = await asyncio.gather(*mounts.values())
    return workload.join_drafts(dict(zip(mounts, drafts, strict=True)))


app = cocoindex.App(cocoindex.AppConfig(name="pipeline"), process_all)
workload.report_result(app.update_blocking())
