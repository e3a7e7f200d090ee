"""Members, permitted roles, and the inputs that are read straight from the records."""

import functools
import json

from .declaration import get_key
from .records import Pin, get_last

LAPSING = ("refusal", "judgment", "coverage")


def memoize(method):
    """Cache the result for each job or role, once per snapshot."""

    @functools.wraps(method)
    def lookup(self, subject):
        memo_key = method, getattr(subject, "name", subject)
        if memo_key not in self.memos:
            self.memos[memo_key] = method(self, subject)
        return self.memos[memo_key]

    return lookup


class Members:
    """Snapshot layer: members, permitted roles and direct inputs."""

    def __init__(self, declaration, records):
        self.declaration = declaration
        self.records = records
        self.memos = {}

    @functools.cached_property
    def roster(self):
        content = self.declaration.roster and self.get_member(self.declaration.roster)
        return json.loads(content) if content else None

    @functools.cached_property
    def items(self):
        return {item["key"]: item for item in self.roster["items"]} if self.roster else {}

    @functools.cached_property
    def keys(self):
        """The listed keys, and the deleted ones that have a history."""
        return sorted({*self.items, *filter(None, map(get_key, self.records.attempts))})

    @functools.cached_property
    def jobs(self):
        return self.declaration.list_jobs(self.keys)

    @functools.cached_property
    def listed_jobs(self):
        return self.declaration.list_jobs(sorted(self.items))

    @functools.cached_property
    def roles(self):
        return self.declaration.list_role_names(self.keys)

    def is_included(self, key):
        return key is None or (key in self.items and self.items[key].get("include", True))

    @memoize
    def is_permitted(self, role):
        if not self.is_included(get_key(role)):
            return False
        when = self.declaration.get_role(role).get("when")
        decider = when and self.get_member(when["role"])
        return not decider or json.loads(decider)[when["field"]] in when["in"]

    def is_required(self, role):
        when = self.declaration.get_role(role).get("when")
        return self.is_permitted(role) and not (when and self.get_member(when["role"]) is None)

    @memoize
    def get_member(self, role):
        installed = get_last([j for j in self.records.judgments if j.role == role and j.installs])
        return installed.version if installed and self.is_permitted(role) else None

    @memoize
    def is_skipped(self, job):
        if not self.is_included(job.key):
            return True
        suppliers = [
            self.declaration.get_job(source.target)
            for source in job.inputs.values()
            if source.required and source.kind in ("output", "attempt")
        ]
        return any(other.role and not self.is_permitted(other.role) for other in [job, *suppliers])

    def read(self, job, source):
        """The input's pin, or None while it is absent. Later layers add the other addresses."""
        return getattr(self, f"_read_{source.kind}")(job, source)

    def has_changed(self, job, record, ignoring=()):
        """Return whether the definition or a trigger of `job` has changed since `record`."""
        if self.records.is_amended(job.name, record):
            return True
        pins = record.pins
        for name, source in job.get_triggers().items():
            if source.kind in ignoring:
                continue
            current_pin = self.read(job, source)
            if current_pin != pins[name] and not (current_pin is None and source.kind in LAPSING):
                return True
        return False

    def _read_file(self, _job, source):
        return _make_pin(self.records.files.get(source.target))

    def _read_metadata(self, _job, _source):
        return Pin(("metadata",))

    def _read_role(self, _job, source):
        return _make_pin(self.get_member(source.target), source.target)

    def _read_output(self, _job, source):
        producer = self.declaration.get_job(source.target)
        completion = self.records.get_completion(producer)
        role = producer.role if source.part == producer.outputs[0] else None
        return completion and _make_pin(completion.outputs.get(source.part), role)

    def _read_attempt(self, _job, source):
        completion = self.records.get_completion(self.declaration.get_job(source.target))
        return completion and Pin(("attempt", completion.id))

    def _read_handed(self, job, source):
        producer = self.declaration.get_job(job.inputs[source.target].target)
        completion = self.records.get_completion(producer)
        return completion and completion.pins[source.part]

    def _read_refusal(self, _job, source):
        return _make_pin(self.records.get_refusal(self.declaration.get_job(source.target)))

    def _read_item(self, job, source):
        if job.key not in self.items:
            return None
        item = self.items[job.key]
        names = item.keys() - {"include"} if source.fields is None else source.fields
        return Pin(("item", *((name, item[name]) for name in sorted(names) if name in item)))


def _make_pin(version, role=None):
    return None if version is None else Pin(version, role)
