"""The pipeline on Hornwork: the plan in `library/`, driven with a function worker."""

import json

import workload

import hornwork


async def answer(handout):
    if handout.job.startswith("verdict"):
        return workload.verify_draft(handout.read("draft").decode())
    refusal = handout.read("refusal")
    text = json.loads(handout.read("item"))["text"]
    return workload.write_draft(text, refusal and refusal.decode())


directory = workload.get_directory()
run_directory = directory / "state"
hornwork.drive(run_directory, plan=directory / "plan.yaml", worker=answer, jobs=32)
workload.report_result((run_directory / "artifact" / "summary.txt").read_text())
