"""Facts about what is at the destination of a standard `publish` job."""

from hornwork.facts.supplier import FactRows, FactSupplier, fact
from hornwork.model.enums import RecordKind
from hornwork.model.records import ABSENT
from hornwork.store.publication import MANIFEST_NAMES, find_destination, is_empty


class PublicationFacts(FactSupplier):
    """Watches destinations through the file input cache, which reports their changes."""

    @fact
    def publication_missing(self, job: str, record: str) -> FactRows:
        files, declared = self._state.files, self._declaration.require_job(job)
        destination = find_destination(declared, self._declaration, files.location)
        if destination is None or self._records.get(record).kind != RecordKind.COMPLETED:
            return
        # While the manifest exists, it alone is watched, at the cost of one `stat` a call.
        self._add_dependency("file", manifest := f"{destination}/{MANIFEST_NAMES[0]}")
        if files.get_version(manifest) == ABSENT:
            self._add_dependency("file", destination)
            files.get_version(destination)
            if is_empty(destination):
                yield (destination,)
