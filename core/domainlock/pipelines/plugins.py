"""Methods, attacks and backbones that are the user's own: loading them, and carrying them to another process.

They come from what the user names, and from installed entry points. Nothing in a run or a model file is imported.
"""

import hashlib
import inspect
import io
import os
import pickle
import re
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, get_args

import cloudpickle

from domainlock.errors import ConfigError
from domainlock.evaluation.audit import Access
from domainlock.inheriting import ADAPT_METHODS
from domainlock.inheriting.method import AdaptMethod
from domainlock.locking import METHODS
from domainlock.models.architecture import OWN, OWN_MODULES
from domainlock.training.method import Method, Named

ENTRY_POINTS = "domainlock.plugins"


class Code(NamedTuple):
    """A plug-in, as it travels down a pipe or to the user's cluster. It is never stored."""

    packed: bytes
    digest: str
    search_path: list[str]  # For what it imports.


class _File(NamedTuple):
    path: str
    source: bytes


_codes: dict[int, Code] = {}  # By the id of what the tables hold.


def load_plugins(*plugins: str | os.PathLike[str] | type | object) -> list[str]:
    """Makes methods, attacks and backbones known to this process, from Python files, classes or torch modules.

    Returns their names. One that has the name of an earlier plug-in takes its place.
    """
    _load_installed()
    return [name for plugin in plugins for name in _load(plugin)]


def code_of(item: object) -> Code | None:
    """None if it is built in."""
    return _codes.get(id(item))


def receive(codes: Iterable[Code]) -> None:
    for code in codes:
        sys.path += [folder for folder in code.search_path if folder not in sys.path]
        _register(pickle.loads(code.packed), code)


@cache
def _load_installed() -> None:
    for point in entry_points(group=ENTRY_POINTS):
        try:
            found = point.load()
            for item in _defined_in(found) if isinstance(found, ModuleType) else [found]:
                _load(item)
        except Exception as error:  # Somebody else's package must not keep the built-in methods from working.
            warnings.warn(f"The installed plug-in {point.name} cannot be loaded: {error}", stacklevel=1)


def _load(plugin: Any) -> list[str]:
    if isinstance(plugin, str | os.PathLike):
        path = Path(plugin).expanduser().resolve()
        if not path.is_file():
            raise ConfigError(f"There is no plug-in file {plugin}.")
        sys.path += [str(path.parent)] * (str(path.parent) not in sys.path)  # It may import its neighbours.
        plugin = _File(str(path), path.read_bytes())
        packed, content = pickle.dumps(plugin), plugin.source
    else:
        plugin = type(plugin) if isinstance(plugin, Named) else plugin
        if (table := _table_of(plugin)) is None:
            raise ConfigError(f"{plugin!r} is no Method, AdaptMethod, Attack or torch module.")
        if plugin in table.values() and code_of(plugin) is None:
            return [plugin.name]
        packed, content = _pickled(plugin, _Pickler), _pickled(plugin, _ContentPickler)
    search_path = [str(Path(folder).absolute()) for folder in sys.path]
    return _register(plugin, Code(packed, hashlib.sha256(content).hexdigest()[:12], search_path))


def _register(plugin: Any, code: Code) -> list[str]:
    names = []
    for item in _defined_in(_executed(plugin, code.digest)) if isinstance(plugin, _File) else [plugin]:
        table = _table_of(item)
        assert table is not None
        names.append(name := _name_of(item))
        if name in table and code_of(table[name]) is None:
            raise ConfigError(f"{item.__name__} needs a name of its own: '{name}' is built in.")
        _codes.pop(id(table.get(name)), None)
        table[name], _codes[id(item)] = item, code
    return names


def _executed(file: _File, digest: str) -> ModuleType:
    module = ModuleType(f"domainlock_plugin_{digest}")
    sys.modules[module.__name__], module.__file__ = module, file.path
    try:
        exec(compile(file.source, file.path, "exec"), vars(module))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file.path]
        where, cause = f", at line {lines[-1]}" if lines else "", f"{type(error).__name__}: {error}"
        raise ConfigError(f"The plug-in {file.path} cannot be loaded{where}. {cause}") from error
    return module


def _defined_in(module: ModuleType) -> list[type]:
    """A class without a name of its own is taken for the base of others."""
    classes = [item for item in vars(module).values() if isinstance(item, type) and item.__module__ == module.__name__]
    named = [item for item in classes if not issubclass(item, Named) or "name" in vars(item)]
    own = [item for item in named if _table_of(item) is not None]
    if not own:
        raise ConfigError(f"{module.__file__} defines no Method, AdaptMethod or Attack with a name, and no module.")
    return own


def _table_of(item: Any) -> dict[str, Any] | None:
    kind = item if isinstance(item, type) else type(item)
    if issubclass(kind, Method | AdaptMethod):
        return METHODS if issubclass(kind, Method) else ADAPT_METHODS
    from torch import nn

    from domainlock.attacks import ATTACKS
    from domainlock.attacks.attack import Attack

    return ATTACKS if issubclass(kind, Attack) else OWN_MODULES if issubclass(kind, nn.Module) else None


def _name_of(item: Any) -> str:
    if not isinstance(item, type):  # Two modules of one class may have other layers.
        return f"{OWN}{type(item).__name__}-{hashlib.sha256(repr(item).encode()).hexdigest()[:6]}"
    if not issubclass(item, Named):
        return f"{OWN}{item.__name__}"
    if not re.fullmatch(r"\w[\w-]*", name := str(getattr(item, "name", ""))):
        raise ConfigError(f'{item.__name__} needs a name of letters, digits and hyphens, such as: name = "my-idea"')
    if _table_of(item) not in (METHODS, ADAPT_METHODS) and getattr(item, "access", None) not in get_args(Access):
        raise ConfigError(f"{item.__name__} needs an access, one of: {', '.join(get_args(Access))}.")
    return name


def is_users(module: str) -> bool:
    """Whether another process might not find it, or find other code there."""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    installed = file.startswith(tuple(sysconfig.get_paths()[key] for key in ("stdlib", "purelib", "platlib")))
    is_ours = module.partition(".")[0] in ("domainlock", "torch", "pydantic", *sys.builtin_module_names)
    return not (installed or is_ours)


def _pickled(item: Any, pickler: type[cloudpickle.Pickler]) -> bytes:
    kinds = inspect.getmro(item if isinstance(item, type) else type(item))
    modules = {sys.modules[name] for kind in kinds if (name := kind.__module__) in sys.modules and is_users(name)}
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        pickler(file := io.BytesIO()).dump(item)
        return file.getvalue()
    except (pickle.PicklingError, TypeError, RuntimeError) as error:
        raise ConfigError(f"{kinds[0].__name__} cannot be sent to a worker ({error}). Put it in a file.") from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


class _Pickler(cloudpickle.Pickler):
    """Leaves out the functions that evaluate annotations: they hold their class's namespace, which cannot be sent."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, FunctionType) and obj.__name__ == "__annotate__":
            return type(None), ()
        return super().reducer_override(obj)


class _ContentPickler(_Pickler):
    """Leaves out what differs from one start of a notebook to the next, so that its sweep can go on."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CodeType):
            return tuple, ((obj.co_code, obj.co_consts, obj.co_names),)
        if isinstance(obj, type) and is_users(obj.__module__):
            own = [pair for pair in vars(obj).items() if callable(pair[1]) or not pair[0].startswith(("__", "_abc"))]
            fields = [(name, field.default) for name, field in getattr(obj, "model_fields", {}).items()]
            return list, (), None, iter([obj.__bases__, own, fields])
        return super().reducer_override(obj)
