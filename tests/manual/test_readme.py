"""The README's plan is the shipped one, and its commands run on the model worker."""

import json
import os
import re

from tests.manual import pages
from tests.support.model_server import ModelServer, Reply, get_prompt, isolate_environment

README = (pages.ROOT / "README.md").read_text(encoding="utf-8")
RECORD = {"vendor": "Alder", "total": 1.5, "currency": "EUR", "due": None}
VERDICT = {"blockers": [], "limits": [], "decision": "accept"}


def build_reply(request):
    return Reply(json.dumps(VERDICT if "Audit one record" in get_prompt(request) else RECORD))


def test_the_plan_is_the_shipped_one():
    plan = re.search(r"(?s)```yaml\n(.*?)```", README)[1]
    assert (pages.ROOT / "plans/extract/plan.yaml").read_text().endswith(plan)


def test_the_commands_publish_a_table_and_explain_an_edit(tmp_path, monkeypatch):
    isolate_environment(monkeypatch, os.environ)
    with ModelServer(respond=build_reply) as server:
        base_url = server.get_base_url("anthropic:")
        pages.run_examples(README.replace("--model ", f"--base-url {base_url} --model "), tmp_path)
    assert len(server.requests) == 11
    assert "INV-108,Alder,1.5,EUR," in (tmp_path / "published/records.csv").read_text()
