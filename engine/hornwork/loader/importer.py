"""Imports handlers from a run's library.

Two libraries may each have a `jobs.py`, so a library's modules are in `sys.modules` only while
it is active. They are compiled from source, and imported again once any of them is edited.
"""

import builtins
import importlib
import os
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from hornwork.errors import InputError
from hornwork.text import format_suggestion

_import_lock = threading.RLock()
_finders: dict[str, "_LibraryFinder"] = {}
_active_finder: "_LibraryFinder | None" = None


class HandlerImporter:
    """Imports from the library `directory`, and deactivates it on leaving the context."""

    def __init__(self, directory: str, *, rescan: bool = True) -> None:
        with _import_lock:
            if directory not in _finders or _finders[directory].is_outdated(rescan):
                _finders[directory] = _LibraryFinder(directory)
            self._finder = _finders[directory]

    def __enter__(self) -> "HandlerImporter":
        return self

    def __exit__(self, *_: object) -> None:
        with _import_lock:
            if _active_finder is self._finder:
                _set_active_finder(None)

    def import_handler(self, dotted: str) -> Callable[..., Any]:
        """Return the function at the path `dotted`. Raise `InputError` if there is none."""
        module_name, _, name = dotted.rpartition(".")
        if not module_name or not all(map(str.isidentifier, dotted.split("."))):
            raise InputError(f"the handler {dotted} must be a dotted path, as in jobs.check.")
        try:
            with _import_lock:
                _set_active_finder(self._finder)
                module = importlib.import_module(module_name)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the handler {dotted} cannot be imported: {type(error).__name__}: {error}. "
                f"Install its module, or put it in {self._finder.directory}."
            ) from error
        handler: Callable[..., Any] | None = getattr(module, name, None)
        if not callable(handler):
            names = [key for key in dir(module) if callable(getattr(module, key, None))]
            raise InputError(
                f"the handler {dotted} is not a function. {format_suggestion(name, names)}"
            )
        return handler


def _set_active_finder(finder: "_LibraryFinder | None") -> None:
    global _active_finder
    if _active_finder is not finder:
        if _active_finder is not None:
            _active_finder.remove_modules()
        _active_finder = finder
        if finder is not None:
            finder.install_modules()


def _read_source(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return None


class _LibraryFinder:
    """The `sys.meta_path` finder of one library, which owns that library's modules."""

    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.sources: dict[str, bytes | None] = {}
        self.loaded: dict[str, ModuleType] = {}
        self.displaced: dict[str, ModuleType] = {}
        self.names = self._list_top_level_names()

    def _list_top_level_names(self) -> set[str]:
        """Return the modules and packages of the library that shadow installed ones."""
        names = set()
        for entry in os.scandir(self.directory):
            if entry.name.endswith(".py"):
                names.add(entry.name.removesuffix(".py"))
            elif entry.is_dir() and os.path.exists(os.path.join(entry.path, "__init__.py")):
                names.add(entry.name)
        names -= {*sys.stdlib_module_names, "hornwork", "__main__", "__init__"}
        # A module that the host program imported from this directory is shared with it.
        return {name for name in names if not self._is_shared(name)}

    def _is_shared(self, name: str) -> bool:
        module = sys.modules.get(name)
        return (
            module is not None
            and not isinstance(getattr(module, "__loader__", None), _SourceLoader)
            and (getattr(module, "__file__", None) or "").startswith(self.directory + os.sep)
        )

    def is_outdated(self, rescan: bool) -> bool:
        """Return whether a loaded module was edited or, with `rescan`, a module was added."""
        edited = any(_read_source(path) != source for path, source in self.sources.items())
        return edited or (rescan and not self._list_top_level_names() <= self.names)

    def _pop_modules(self) -> dict[str, ModuleType]:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self.names]
        return {name: sys.modules.pop(name) for name in names}

    def install_modules(self) -> None:
        """Put the library's modules in `sys.modules`, displacing any of the same name."""
        self.displaced = self._pop_modules()
        sys.modules.update(self.loaded)
        sys.meta_path.insert(0, self)
        # A `spawn` or `forkserver` child (the default from Python 3.14) inherits only `sys.path`.
        sys.path.append(self.directory)

    def remove_modules(self) -> None:
        """Undo `install_modules`."""
        sys.meta_path.remove(self)
        if self.directory in sys.path:
            del sys.path[len(sys.path) - 1 - sys.path[::-1].index(self.directory)]
        self.loaded = self._pop_modules()
        sys.modules.update(self.displaced)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Find a library module, and have it compiled from source."""
        if name.partition(".")[0] not in self.names and not self._is_namespace_package(name):
            return None
        for directory in path or [self.directory]:
            sys.path_importer_cache.pop(directory, None)
        spec = PathFinder.find_spec(name, list(path or [self.directory]))
        if spec is not None and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceLoader(name, spec.origin, self)
        return spec

    def _is_namespace_package(self, name: str) -> bool:
        """Treat a directory without `__init__.py` as a package unless that name is installed."""
        if "." in name or not os.path.isdir(os.path.join(self.directory, name)):
            return False
        others = [finder for finder in sys.meta_path if finder is not self]
        own_locations = {os.path.join(self.directory, name)}
        for spec in filter(None, (finder.find_spec(name, None) for finder in others)):
            if set(spec.submodule_search_locations or ()) != own_locations:
                return False
        self.names.add(name)
        return True

    def import_(self, *arguments: Any, **keywords: Any) -> ModuleType:
        """Reactivate the library, which another thread may have replaced, then import."""
        with _import_lock:
            _set_active_finder(self)
            return builtins.__import__(*arguments, **keywords)


class _SourceLoader(SourceFileLoader):
    """Loads a library module without the bytecode cache."""

    def __init__(self, name: str, path: str, finder: _LibraryFinder) -> None:
        super().__init__(name, path)
        self.finder = finder

    def get_code(self, fullname: str) -> CodeType:
        """Compile the module, and record its source for `is_outdated`."""
        # Cached bytecode is keyed by whole seconds, and would miss a quick edit.
        source = self.finder.sources[self.path] = self.get_data(self.path)
        return self.source_to_code(source, self.path)

    def exec_module(self, module: ModuleType) -> None:
        """Execute the module, with `import` statements bound to its library."""
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": self.finder.import_}
        super().exec_module(module)
