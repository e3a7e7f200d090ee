"""Facts that examine the key of an instance, and so cannot be `fixed`."""

from hornwork.facts.supplier import FactRows, FactSupplier, fact
from hornwork.model.identifiers import split_key
from hornwork.text import compute_sha256

_HASH_DIGITS = 8


class KeyFacts(FactSupplier):
    """Hashes and orders keys. Neither result can change, so there is no dependency key."""

    @fact
    def outside_sample(self, name: str) -> FactRows:
        template, key = split_key(name)
        if key and (role := self._declaration.find_role(template)) and role.sample < 1:
            digest = compute_sha256(key.encode(errors="replace"))
            if int(digest[:_HASH_DIGITS], 16) >= role.sample * 16**_HASH_DIGITS:
                yield ()

    @fact
    def declared_before(self, job: str, other: str) -> FactRows:
        first, second = map(self._declaration.find_job, (job, other))
        if (
            first
            and second
            and (first.position, first.key or "") < (second.position, second.key or "")
        ):
            yield ()
