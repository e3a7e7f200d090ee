"""The function attributes through which a handler describes itself to the engine."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from hornwork import CodeJob, Plan
from hornwork.errors import Diagnostic

Handler = TypeVar("Handler", bound=Callable[..., Any])
JobErrors = Iterable[tuple[CodeJob, str | Diagnostic]]


def declare_handler(
    *, safe_to_try: bool, validate_jobs: Callable[[list[CodeJob], Plan], JobErrors]
) -> Callable[[Handler], Handler]:
    """Return a decorator that sets the handler's attributes.

    `safe_to_try` means that the handler has no side effects. `validate_jobs` is called with the
    handler's jobs when a plan is loaded, and yields their errors.
    """

    def set_attributes(handler: Handler) -> Handler:
        vars(handler).update(safe_to_try=safe_to_try, validate_jobs=validate_jobs)
        return handler

    return set_attributes
