"""Runs the handler of a code job, and builds the record of the attempt."""

from collections.abc import Mapping
from contextlib import ExitStack

from hornwork.errors import DamagedRunError, InputError, MachineError, UncertainEffectError
from hornwork.executor.attempts import check_completion, mark_failed, stage_version, with_outputs
from hornwork.executor.code_attempt import CodeAttempt
from hornwork.executor.handouts import make_attempt_record
from hornwork.executor.isolation import HandlerIsolation
from hornwork.executor.judgments import build_judgments, check_installations
from hornwork.executor.timeouts import HandlerTimeoutError, enforce_timeout
from hornwork.executor.worker_files import AttemptFailedError
from hornwork.loader.importer import HandlerImporter
from hornwork.model.enums import RecordKind
from hornwork.model.plan import CodeJob
from hornwork.model.records import Record
from hornwork.session import Session
from hornwork.store import filesystem
from hornwork.store.file_inputs import FileChangedError
from hornwork.store.publication import refresh_destination
from hornwork.text import mask_secrets


class CodeRunner(ExitStack):
    """A context in which handlers are imported from the run's library and run in isolation."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._importer = self.enter_context(HandlerImporter(session.library))
        self._isolation = self.enter_context(HandlerIsolation())
        self._effect_free: dict[str, bool] = {}

    def is_effect_free(self, job: CodeJob) -> bool:
        """Return whether the handler of `job` is marked `safe_to_try`."""
        if job.handler not in self._effect_free:
            try:
                handler = self._isolation.call(lambda: self._importer.import_handler(job.handler))
            except InputError:
                # `run` records the import error as the job's failure.
                return False
            self._effect_free[job.handler] = bool(getattr(handler, "safe_to_try", False))
        return self._effect_free[job.handler]

    def run(self, job: CodeJob) -> Record:
        """Run `job`, and return the unwritten record of its completion or failure."""
        session = self._session
        record = make_attempt_record(session, job, RecordKind.COMPLETED)
        attempt = CodeAttempt(session, job, dict(record.pins), record.id)
        notes = {}
        with session.track_code_job(record.id):
            try:
                returned = self._isolation.call(lambda: self._call_handler(job, attempt))
            except (KeyboardInterrupt, DamagedRunError, MachineError):
                raise
            except BaseException as error:
                reason, traceback = _describe_error(job, error)
                notes["traceback"] = traceback.encode(errors="replace")
                is_uncertain = isinstance(error, UncertainEffectError)
                record = mark_failed(record, reason)._replace(uncertain=is_uncertain)
            else:
                record = self._complete_record(job, record, attempt, returned)
        refresh_destination(job, session.declaration, session.files)
        notes["output"] = self._isolation.read_captured_output()
        if attempt._has_read_parameters:
            record = record._replace(reads_parameters=True)
        if attempt._assumed_roles:
            record = record._replace(assumed_roles=list(attempt._assumed_roles))
        if attempt._workspace is not None:
            filesystem.remove_path(str(attempt._workspace.parent))
        versions = {
            name: stage_version(session, _mask_bytes(content))
            for name, content in notes.items()
            if content
        }
        return record._replace(notes=versions) if versions else record

    def _call_handler(self, job: CodeJob, attempt: CodeAttempt) -> object:
        handler = self._importer.import_handler(job.handler)
        self._session.checked_files.clear()
        with enforce_timeout(job.timeout):
            return handler(attempt)

    def _complete_record(
        self, job: CodeJob, record: Record, attempt: CodeAttempt, returned: object
    ) -> Record:
        session = self._session
        try:
            record = with_outputs(session, job, record, _validate_outputs(returned))
            if job.outputs and job.outputs[0] not in record.outputs:
                message = f"The handler did not return its primary output, {job.outputs[0]}."
                raise AttemptFailedError(message)
            check_completion(session, job, record)
            if attempt._pending_judgments:
                judgments = build_judgments(session, job, record, attempt._pending_judgments)
                record = record._replace(judgments=judgments)
                check_installations(session, record)
        except (AttemptFailedError, InputError) as error:
            return mark_failed(record, str(error))
        return record


def _describe_error(job: CodeJob, error: BaseException) -> tuple[str, str]:
    """Return the failure reason and the traceback for an exception that a handler raised."""
    from traceback import TracebackException

    # This formats even an exception whose `__str__` raises.
    formatted = TracebackException.from_exception(error)
    message = str(formatted)
    if isinstance(error, HandlerTimeoutError):
        message = f"The handler {job.handler} exceeded its timeout of {job.timeout:g} seconds."
    elif not (message and isinstance(error, UncertainEffectError | InputError | FileChangedError)):
        message = f"{type(error).__name__}: {message}".removesuffix(": ")
    return message, "".join(formatted.format())


def _mask_bytes(content: bytes) -> bytes:
    return mask_secrets(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _validate_outputs(returned: object) -> dict[str, bytes]:
    if not isinstance(returned, Mapping | None):
        type_name = type(returned).__name__
        message = f"The handler returned {type_name}, not {{output name: bytes}} or None."
        raise AttemptFailedError(message)
    outputs = {}
    for name, content in (returned or {}).items():
        if not isinstance(content, bytes | bytearray):
            type_name = type(content).__name__
            raise AttemptFailedError(f"The handler returned {type_name} as {name}, not bytes.")
        outputs[name] = bytes(content)
    return outputs
