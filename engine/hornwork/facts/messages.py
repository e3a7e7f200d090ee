"""Facts about the files that the last drive sends in chat messages."""

from contextlib import suppress

from hornwork.facts.addresses import make_file_address
from hornwork.facts.supplier import FactRows, FactSupplier, RunState, fact
from hornwork.model.drive_state import Section
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import KEY, get_template
from hornwork.model.records import ABSENT
from hornwork.store.file_inputs import FileChangedError


class MessageFacts(FactSupplier):
    """Reads each version of a file input once."""

    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self._errors: dict[tuple[str, str], str] = {}

    def _list_message_jobs(self) -> list[str]:
        self._add_dependency("drive")
        return list(self._records.drive_state.settings.get("message_jobs", ()))

    @fact
    def message_file(self) -> FactRows:
        jobs = filter(None, map(self._declaration.find_declared_job, self._list_message_jobs()))
        specs = (spec for job in jobs for spec in job.inputs.values())
        addresses = {make_file_address(spec) for spec in specs if spec.kind == InputKind.FILE}
        return [(address,) for address in sorted(addresses) if KEY not in address]

    @fact
    def sends_message(self, job: str) -> FactRows:
        if not {job, get_template(job)}.isdisjoint(self._list_message_jobs()):
            yield ()

    @fact
    def opened_after_drive(self) -> FactRows:
        for kind in ("drive", f"drive {Section.DRIVE}", "open"):
            self._add_dependency(kind)
        records, state = self._records, self._records.drive_state
        for attempt in records.list_open_attempts()[-1:] if state.is_closed else ():
            if records.get(attempt).seq > state.last_seq:
                yield ()

    @fact
    def unsendable_file(self, address: str) -> FactRows:
        self._add_dependency("file", address)
        key = address, self._state.files.get_version(address)
        if key[1] != ABSENT and key not in self._errors:
            # The next refresh reports a file that has changed, and this fact is read again.
            with suppress(FileChangedError):
                self._errors[key] = self._find_error(*key)
        if error := self._errors.get(key):
            yield (error,)

    def _find_error(self, address: str, version: str) -> str:
        from hornwork.model.message_files import MessageError, decode_directory, decode_file

        files = self._state.files
        path = files.resolve_path(address)
        try:
            if files.is_directory(address):
                decode_directory(path, files.read_tree(address, version).items())
            else:
                decode_file(path, files.read(address, version))
        except MessageError as error:
            return str(error)
        return ""
