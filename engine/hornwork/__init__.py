"""Schedules work that language models write and code must check."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hornwork.api import advance as advance
    from hornwork.api import amend as amend
    from hornwork.api import current_outputs as current_outputs
    from hornwork.api import drive as drive
    from hornwork.api import drive_async as drive_async
    from hornwork.api import earlier_runs as earlier_runs
    from hornwork.api import folder_files as folder_files
    from hornwork.api import inspect as inspect
    from hornwork.api import reuse as reuse
    from hornwork.api import run_lock as run_lock
    from hornwork.api import start_run as start_run
    from hornwork.api import try_output as try_output
    from hornwork.api.operator import cancel as cancel
    from hornwork.api.operator import judge as judge
    from hornwork.api.operator import rerun as rerun
    from hornwork.api.operator import waive as waive
    from hornwork.api.plans import get_schema as get_schema
    from hornwork.api.plans import init_plan as init_plan
    from hornwork.api.plans import list_rules as list_rules
    from hornwork.api.plans import validate_plan as validate_plan
    from hornwork.api.reports import content as content
    from hornwork.api.reports import diff as diff
    from hornwork.api.reports import explain as explain
    from hornwork.api.reports import graph as graph
    from hornwork.api.reports import live_page as live_page
    from hornwork.api.reports import log as log
    from hornwork.api.reports import preview as preview
    from hornwork.api.reports import query as query
    from hornwork.api.reports import report as report
    from hornwork.api.reports import show as show
    from hornwork.api.reports import verify as verify
    from hornwork.errors import BusyError as BusyError
    from hornwork.errors import DamagedRunError as DamagedRunError
    from hornwork.errors import DefectsError as DefectsError
    from hornwork.errors import HornworkError as HornworkError
    from hornwork.errors import InputError as InputError
    from hornwork.errors import MachineError as MachineError
    from hornwork.errors import NoRunError as NoRunError
    from hornwork.errors import RateLimitError as RateLimitError
    from hornwork.errors import RunExistsError as RunExistsError
    from hornwork.errors import UncertainEffectError as UncertainEffectError
    from hornwork.executor.code_attempt import CodeAttempt as CodeAttempt
    from hornwork.executor.earlier_runs import EarlierRun as EarlierRun
    from hornwork.executor.history import Match as Match
    from hornwork.explanations.amendment import Amendment as Amendment
    from hornwork.explanations.estimates import Estimate as Estimate
    from hornwork.explanations.preview import Forecast as Forecast
    from hornwork.explanations.preview import Preview as Preview
    from hornwork.explanations.proof_trees import Step as Step
    from hornwork.explanations.query import Answers as Answers
    from hornwork.explanations.remedies import Remedy as Remedy
    from hornwork.explanations.why import Explanation as Explanation
    from hornwork.model.amendment import PlanChanges as PlanChanges
    from hornwork.model.approval import NeedsApproval as NeedsApproval
    from hornwork.model.calls import WorkerResult as WorkerResult
    from hornwork.model.drive_results import DriveEvent as DriveEvent
    from hornwork.model.drive_results import DriveProgress as DriveProgress
    from hornwork.model.drive_results import DriveResult as DriveResult
    from hornwork.model.drive_results import RunUsage as RunUsage
    from hornwork.model.inspection import Inspection as Inspection
    from hornwork.model.inspection import JobStatus as JobStatus
    from hornwork.model.inspection import JudgmentReport as JudgmentReport
    from hornwork.model.inspection import PendingApproval as PendingApproval
    from hornwork.model.inspection import Trial as Trial
    from hornwork.model.plan import CodeJob as CodeJob
    from hornwork.model.plan import Input as Input
    from hornwork.model.plan import ModelJob as ModelJob
    from hornwork.model.plan import Plan as Plan
    from hornwork.model.results import AttemptResult as AttemptResult
    from hornwork.model.results import Handout as Handout
    from hornwork.model.results import Usage as Usage
    from hornwork.model.run_status import RunStatus as RunStatus
    from hornwork.model.run_status import Stop as Stop
    from hornwork.views.graph_formats import dot as dot
    from hornwork.views.graph_formats import mermaid as mermaid
    from hornwork.workers.model import ModelWorker as ModelWorker
else:
    # The same names, imported on first use, because start-up is most of a small call.
    _HOMES = {
        "api": "advance cancel current_outputs drive drive_async earlier_runs folder_files reuse "
        "amend inspect run_lock start_run try_output",
        "api.operator": "judge waive cancel rerun",
        "api.reports": "explain query preview verify log show content diff graph report live_page",
        "api.plans": "validate_plan init_plan get_schema list_rules",
        "model.plan": "CodeJob Input ModelJob Plan",
        "errors": "BusyError DamagedRunError DefectsError HornworkError InputError MachineError "
        "NoRunError RateLimitError RunExistsError UncertainEffectError",
        "executor.code_attempt": "CodeAttempt",
        "model.approval": "NeedsApproval",
        "model.calls": "WorkerResult",
        "workers.model": "ModelWorker",
        "model.drive_results": "DriveEvent DriveProgress DriveResult RunUsage",
        "model.inspection": "Inspection JobStatus JudgmentReport PendingApproval Trial",
        "model.results": "AttemptResult Handout Usage",
        "model.run_status": "RunStatus Stop",
        "executor.earlier_runs": "EarlierRun",
        "executor.history": "Match",
        "explanations.why": "Explanation",
        "views.graph_formats": "dot mermaid",
        "explanations.amendment": "Amendment",
        "model.amendment": "PlanChanges",
        "explanations.estimates": "Estimate",
        "explanations.preview": "Forecast Preview",
        "explanations.query": "Answers",
        "explanations.proof_trees": "Step",
        "explanations.remedies": "Remedy",
    }
    _HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> object:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'hornwork' has no attribute {name!r}")
        return getattr(import_module(f"hornwork.{_HOME_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
