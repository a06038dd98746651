"""Imports a folder's files as a package, so that a `math.py` or `redis.py` there shadows nothing."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path
from traceback import walk_stack
from types import ModuleType

_numbers = count(1)


class FolderModules(MetaPathFinder, Loader):
    """Also lets those files, and only them, import each other by plain name where nothing installed has that name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._package = _package_name(self._folder)
        self._aliases: list[str] = []
        spec = ModuleSpec(self._package, None, is_package=True)
        spec.submodule_search_locations = [str(self._folder)]
        sys.modules[self._package] = module_from_spec(spec)
        sys.path_importer_cache.pop(str(self._folder), None)
        sys.meta_path.append(self)

    def load(self, file: Path) -> ModuleType:
        name = f"{self._package}.{file.stem.replace('.', '-')}"
        if name not in sys.modules:
            spec = spec_from_file_location(name, file.absolute())
            assert spec and spec.loader
            sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
        return sys.modules[name]

    def close(self) -> None:
        sys.meta_path.remove(self)
        for name in list(sys.modules):
            if name.partition(".")[0] in (self._package, *self._aliases):
                del sys.modules[name]

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if path is not None:
            return None
        callers = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe(1)))
        package, _, importer = next((each for each in callers if "importlib" not in each), "").partition(".")
        if package == self._package and importer != name and PathFinder.find_spec(name, [str(self._folder)]):
            return ModuleSpec(name, self)
        return None

    def exec_module(self, module: ModuleType) -> None:
        self._aliases.append(module.__name__)
        sys.modules[module.__name__] = import_module(f"{self._package}.{module.__name__}")


def _package_name(folder: Path) -> str:
    """The folder's own name where that is free, so that `from tools.billing import client` finds the same module."""
    if folder.name.isidentifier() and folder.name not in sys.modules:
        spec = find_spec(folder.name)
        if not spec or str(folder) in (spec.submodule_search_locations or ()):
            return folder.name
    return f"chatops_tools_{next(_numbers)}"
