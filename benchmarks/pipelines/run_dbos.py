"""The pipeline on DBOS, with SQLite in WAL mode: a workflow per item and a step per model call.

DBOS does not memoize, so a workflow's id is the digest of its item, and finished workflows are
fetched in one query. The process exits without `DBOS.destroy`, which only waits.
"""

import hashlib
import sqlite3

import workload
from dbos import DBOS, SetWorkflowID

path = workload.get_directory() / "state" / "dbos.sqlite"
if not path.exists():
    path.parent.mkdir()
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.close()
DBOS(
    config={
        "name": "pipeline",
        "application_version": "1",
        "system_database_url": f"sqlite:///{path}",
        "enable_otlp": False,
        "run_admin_server": False,
        "log_level": "ERROR",
    }
)
write_draft = DBOS.step()(workload.write_draft)
verify_draft = DBOS.step()(workload.verify_draft)


@DBOS.workflow()
def process_item(text):
    feedback = None
    while feedback := workload.check_draft(draft := write_draft(text, feedback)):
        pass
    verify_draft(draft)
    return draft


def get_draft(key, text):
    workflow_id = hashlib.sha256(f"{key}:{text}".encode()).hexdigest()
    if workflow_id in finished:
        return finished[workflow_id]
    with SetWorkflowID(workflow_id):
        return process_item(text)


DBOS.launch()
workflows = DBOS.list_workflows(status="SUCCESS", load_input=False)
finished = {workflow.workflow_id: workflow.output for workflow in workflows}
drafts = {key: get_draft(key, text) for key, text in workload.read_items().items()}
workload.report_result(workload.join_drafts(drafts))
