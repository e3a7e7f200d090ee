"""The standard code jobs, so that a useful plan needs no Python. See docs/handlers.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hornwork.handlers.apply_handler import apply as apply
    from hornwork.handlers.assemble_handler import assemble as assemble
    from hornwork.handlers.candidates import Candidate as Candidate
    from hornwork.handlers.check_handler import check as check
    from hornwork.handlers.citations import citation_findings as citation_findings
    from hornwork.handlers.collect_handler import collect as collect
    from hornwork.handlers.items_handler import list_items as list_items
    from hornwork.handlers.items_handler import read_item_file as read_item_file
    from hornwork.handlers.publish_handler import publish as publish
else:
    # The same names, imported on first use, because a small call runs few of them.
    _MODULES = {
        "Candidate": "candidates",
        "apply": "apply_handler",
        "assemble": "assemble_handler",
        "check": "check_handler",
        "citation_findings": "citations",
        "collect": "collect_handler",
        "list_items": "items_handler",
        "publish": "publish_handler",
        "read_item_file": "items_handler",
    }
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
