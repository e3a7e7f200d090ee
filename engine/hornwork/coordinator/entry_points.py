"""Sets up a drive: validates its options, starts or amends the run, and runs the coordinator."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from hornwork.coordinator.config import BUDGET_OPTIONS, DriveConfig
from hornwork.coordinator.registry import WorkerRegistry
from hornwork.coordinator.reporter import Reporter
from hornwork.errors import NoRunError, RunExistsError
from hornwork.executor.advance import apply_call_options
from hornwork.executor.derived_files import sync_handout_directories
from hornwork.executor.plan_edits import reconcile_plan
from hornwork.model.drive_results import DriveResult
from hornwork.session import Session, open_session
from hornwork.store.database import require_run
from hornwork.store.drive_lock import DRIVE_DIRECTORY, hold_drive_lock
from hornwork.store.run_store import translate_os_errors

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from hornwork.coordinator.config import StrPath
    from hornwork.coordinator.dispatcher import Dispatcher
    from hornwork.coordinator.loop import ArrivalQueue
    from hornwork.model.plan import Plan


def run_drive(
    run_dir: StrPath,
    plan: StrPath | None,
    parameters: Mapping[str, str],
    config: DriveConfig,
    *,
    event_loop: AbstractEventLoop | None = None,
    arrivals: ArrivalQueue | None = None,
) -> DriveResult:
    """Drive the run in this thread, and call its workers in `event_loop` or in a new one."""
    run_path, registry = os.path.abspath(run_dir), WorkerRegistry(config)
    with translate_os_errors(), ExitStack() as stack:
        cluster, earlier = None, []
        if config.scheduler is not None:
            from hornwork.coordinator.cluster import Cluster

            cluster = stack.enter_context(closing(Cluster(config.scheduler)))
        if config.reuse_from:
            from hornwork.executor.earlier_runs import open_earlier_runs

            earlier = stack.enter_context(open_earlier_runs(config.reuse_from))
        is_new = _create_missing_run(os.fspath(run_dir), plan, parameters, config, registry)
        stack.enter_context(hold_drive_lock(run_path))
        if not is_new:
            library, wait = config.library, config.wait
            run_name = os.fspath(run_dir)
            reconcile_plan(
                run_name, plan, parameters, amend=config.amend, library=library, wait=wait
            )
        session = stack.enter_context(
            open_session(run_path, library=config.library, wait=config.wait, locked=False)
        )
        with session.lock(refresh_files=False):
            registry.validate_names(session.declaration.iter_declared_jobs())
            sync_handout_directories(session)
            is_needed = _is_drive_needed(session, config)
            if not is_needed and not earlier and session.records.drive_state.is_closed:
                apply_call_options(session, config.hold, None)
                return Reporter(session, config).build_result(registry)
            # Only a drive that has work imports the coordinator.
            from hornwork.coordinator.loop import Coordinator
            from hornwork.coordinator.spool import AnswerSpool
            from hornwork.coordinator.start import record_start
            from hornwork.executor.history import History

            spool = stack.enter_context(closing(AnswerSpool(run_path)))
            spool.load(set(session.records.list_open_attempts()))
            if is_needed:
                record_start(session, config, registry, spool)
        results: ArrivalQueue = arrivals or SimpleQueue()

        def create_dispatcher() -> Dispatcher:
            from hornwork.coordinator.dispatcher import Dispatcher

            launch_root = Path(run_path, DRIVE_DIRECTORY)
            return Dispatcher(results, spool, launch_root, config.timeout, cluster, event_loop)

        history = History(session, earlier, any_model=config.reuse_any_model)
        return Coordinator(
            session, config, registry, history, spool, results, create_dispatcher
        ).run()


def _is_drive_needed(session: Session, config: DriveConfig) -> bool:
    """Return whether the run has work or a stop, or `config` has a new budget to record."""
    stored_settings, scheduler = session.records.get_settings(), session.scheduler
    settings = config.get_settings(stored_settings)
    return bool(
        session.records.count_open_attempts()
        or scheduler.find_active_job()
        or any(settings[name] != stored_settings.get(name) for name in BUDGET_OPTIONS)
        or scheduler.list_run_stops()
    )


async def run_drive_async(
    run_dir: StrPath, plan: StrPath | None, parameters: Mapping[str, str], config: DriveConfig
) -> DriveResult:
    """Drive the run in another thread, and call its workers in the running event loop."""
    import asyncio

    from hornwork.workers.threads import run_in_thread

    arrivals: ArrivalQueue = SimpleQueue()
    event_loop = asyncio.get_running_loop()

    def drive_until_cancelled() -> DriveResult | None:
        with suppress(KeyboardInterrupt):
            return run_drive(
                run_dir, plan, parameters, config, event_loop=event_loop, arrivals=arrivals
            )
        return None

    future = asyncio.ensure_future(run_in_thread(drive_until_cancelled))
    try:
        result = await asyncio.shield(future)
    except asyncio.CancelledError:
        arrivals.put(None)
        # The coordinator needs this loop to end its calls, and must release the run first.
        await asyncio.wait([future])
        raise
    if result is None:
        raise KeyboardInterrupt
    return result


def _create_missing_run(
    run_dir: str,
    plan: StrPath | None,
    parameters: Mapping[str, str],
    config: DriveConfig,
    registry: WorkerRegistry,
) -> bool:
    """Start the run, after validating the options. Returns False if the run already exists."""
    try:
        require_run(os.path.abspath(run_dir))
    except NoRunError:
        if plan is None:
            hint = "Check the path, or add --plan PLAN to start one."
            raise NoRunError(f"There is no run in {run_dir}. {hint}") from None
    else:
        return False
    from hornwork.executor.start import create_run

    def validate_options(loaded_plan: Plan) -> None:
        registry.validate_names(loaded_plan.jobs.values())
        registry.validate_workers(loaded_plan.jobs.values(), config.get_settings({})["max_cost"])

    # If another drive started it first, the drive lock refuses one of the two.
    with suppress(RunExistsError):
        create_run(os.path.abspath(run_dir), plan, parameters, config.library, validate_options)
    return True
