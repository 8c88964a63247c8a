"""How a user names some Python to run, and how it is loaded. Loading happens in a worker process."""

import ast
import builtins
import importlib
import inspect
import pickle
import re
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial, reduce
from hashlib import sha256
from importlib import metadata
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Self

from harness.errors import UsageError
from harness.porting.user_code.annotations import asks_for_arrow, for_arrow, hints_of
from rbridge import Outcome, Status
from rbridge.code import python_file
from rbridge.sources import relative_name
from rbridge.watching import compiled, execute, forget_modules, run_apart, user_modules

PACKAGE_FILE = "__init__.py"  # a source of this name stands for its whole folder
_IN_MODULE = re.compile(r"([\w.]+):\s*(.+)", re.DOTALL)
_DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")
_LIBRARIES = {"np": "numpy", "pd": "pandas"}  # that a call may use, whatever its file imports


class UncallableError(Exception):
    """The user's code cannot be found, imported or called as asked."""


@dataclass(frozen=True)
class _CompiledCall:
    code: CodeType
    text: str
    functions: Mapping[str, Any]  # that it calls by their bare names


_compiled_calls: dict[tuple[str, str], _CompiledCall] = {}  # the latest, which further seeds and repeats use


@dataclass(frozen=True)
class PythonCode:
    source: str  # a file, or a module that can be imported
    text: str  # a name, or a call

    @classmethod
    def parse(cls, named: str) -> Self:
        source, text = python_file(named)
        if not source and (parts := _IN_MODULE.fullmatch(text)):
            source, text = parts.groups()
        if not (source and text):
            raise UsageError(f"--port cannot read {named!r}.", "Write FILE.py:NAME or MODULE:NAME.")
        if source.endswith(".py") and not Path(source).is_file():
            raise UsageError(f"--port names the file {source}, which does not exist.")
        try:
            ast.parse(text, mode="eval")
        except SyntaxError as error:
            raise UsageError(f"--port is not valid Python: {error.msg}, in {text}") from None
        return cls(str(Path(source).resolve()) if source.endswith(".py") else source, text)

    @property
    def file(self) -> Path | None:
        return Path(self.source) if self.source.endswith(".py") else None

    @property
    def module(self) -> ModuleType:
        return _load(self.source)

    def run_apart(self, run: Callable[[], Outcome], working: Path) -> Outcome:
        folders = [working, self.file.parent] if self.file else [working]
        return run_apart(run, lambda: self.module, folders, (self.source, self.text))

    @property
    def title(self) -> str:
        return f"{self.file.name}:{self.text}" if self.file else f"{self.source}.{self.text}"

    @property
    def is_call(self) -> bool:
        return not _DOTTED_NAME.fullmatch(self.text)

    @property
    def variables(self) -> frozenset[str]:
        """The names that a call reads, other than those of the functions that it calls."""
        return _variables_in(self.text)

    def target(self) -> Any:
        """What a bare name stands for."""
        return self._find(self.text)

    def as_call(
        self, given: Mapping[str, Any], arguments: Mapping[str, Any]
    ) -> tuple[Any, dict[str, Any], str]:
        """Compile the call with `arguments` added. Returns it, its scope for `eval`, and its text."""
        # A model formula is a text, and finds the libraries in this scope.
        scope = {
            name: self._find(name) for name in (self.variables | _LIBRARIES.keys()) - given.keys()
        } | dict(given)
        key = (self.text, repr(arguments))
        known = _compiled_calls.get(key)
        if known and all(self._find(name) is function for name, function in known.functions.items()):
            functions = {_callee(name): function for name, function in known.functions.items()}
            return known.code, scope | functions, known.text
        known_names = len(scope)
        made = self._compile(arguments, scope)
        if len(scope) == known_names + len(made.functions):  # no argument is converted
            _compiled_calls.clear()
            _compiled_calls[key] = made
        return made.code, scope, made.text

    def _compile(self, arguments: Mapping[str, Any], scope: dict[str, Any]) -> _CompiledCall:
        """Compile the call, and add its functions and converted arguments to `scope`."""
        tree, functions = ast.parse(self.text, mode="eval"), {}
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        if calls:
            added = (ast.parse(f"f(**{dict(arguments)!r})", mode="eval").body,) if arguments else ()
            calls[0].keywords += [
                word for call in added if isinstance(call, ast.Call) for word in call.keywords
            ]
        text = ast.unparse(tree)
        for call in calls:
            if isinstance(call.func, ast.Name):
                function = functions[call.func.id] = self._find(call.func.id)
                _require_fitting(function, call)
                _convert_arguments(function, call, scope)
                call.func.id = _callee(call.func.id)
                scope[call.func.id] = function
        return _CompiledCall(compiled(tree, "<call>"), text, functions)

    def _find(self, dotted: str) -> Any:
        module, (first, *rest) = _load(self.source), dotted.split(".")
        for home in (module, builtins) if self.is_call else (module,):
            with suppress(AttributeError):
                return reduce(getattr, (first, *rest), home)
        if self.is_call and first in _LIBRARIES:
            return importlib.import_module(_LIBRARIES[first])
        defined = [
            key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
        ]
        may_be_column = self.is_call and dotted in self.variables
        column = " The table has no such column either." if may_be_column else ""
        raise UncallableError(
            f"{self.file.name if self.file else self.source} has no function or estimator {dotted!r}. "
            f"It has: {', '.join(defined[:20]) or 'none'}.{column}"
        )

    def versions(self) -> dict[str, str]:
        """The hash of the port's file, and of each module beside it that has been imported."""
        module = _load(self.source)
        if self.file is not None:
            files = sorted(user_modules.values())
            return {relative_name(str(file), self.file.parent): _digest(file) for file in files}
        package, found = self.source.partition(".")[0], {}
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
        with suppress(TypeError, UncallableError):
            home = inspect.getsourcefile(self._find(self.text.partition("(")[0])) or real_file(module)
            found[self.source] = _digest(Path(home))
        return found


@dataclass(frozen=True)
class PythonObject:
    """A function or an estimator itself. One from a test or a notebook cannot be imported, so its code travels."""

    title: str
    pickled: bytes
    source_text: str

    @classmethod
    def of(cls, target: Any) -> Self:
        import cloudpickle

        module, source_text = sys.modules.get(getattr(target, "__module__", "")), ""
        with ExitStack() as stack:
            if module is not None and module.__name__.rpartition(".")[2].startswith(("test", "conftest")):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                pickled = cloudpickle.dumps(target)
            except (TypeError, pickle.PicklingError) as error:
                raise UsageError(
                    f"The port cannot be sent to its own process: {error}.",
                    "Name it as FILE.py:NAME instead.",
                ) from None
        with suppress(TypeError, OSError):
            source_text = inspect.getsource(target)
        return cls(getattr(target, "__name__", type(target).__name__), pickled, source_text)

    def target(self) -> Any:
        return pickle.loads(self.pickled)

    def run_apart(self, run: Callable[[], Outcome], working: Path) -> Outcome:
        return run_apart(run, self.target, [working], (self.title, self.source_text))

    def versions(self) -> dict[str, str]:
        return {self.title: f"SHA-256 {sha256(self.source_text.encode() or self.pickled).hexdigest()}"}


def source_name(source: str) -> str:
    return Path(source.removesuffix(PACKAGE_FILE)).name


def unload() -> Outcome:
    forget_modules()
    _load.cache_clear()
    _compiled_calls.clear()
    return Outcome(status=Status.ANSWERED)


def real_file(module: ModuleType) -> str:
    """Give the file that a module was read from. Its `__file__` lies in the throwaway folder."""
    return (module.__spec__ and module.__spec__.origin) or ""


def require_signature(function: Any, positional: int, keywords: list[str]) -> None:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # compiled functions often have none
        return
    try:
        signature.bind(*[None] * positional, **dict.fromkeys(keywords))
    except TypeError as error:
        name = getattr(function, "__name__", "the port")
        raise UncallableError(f"{name} cannot be called so: {error}.") from None


def describe_error(error: BaseException) -> str:
    text = (
        f"it called sys.exit({error.code!r})"
        if isinstance(error, SystemExit)
        else f"{type(error).__name__}: {error}"
    )
    ours = tuple(str(Path(__file__).parents[3] / package) for package in ("harness", "rbridge"))
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith((*ours, "<"))]
    return f"{text} ({Path(frames[0].filename).name}, line {frames[0].lineno})" if frames else text


@lru_cache(maxsize=16)
def _variables_in(call: str) -> frozenset[str]:
    nodes = list(ast.walk(ast.parse(call, mode="eval")))
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    names = [node for node in nodes if isinstance(node, ast.Name) and id(node) not in called]
    bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    return frozenset(node.id for node in names) - bound


def _callee(name: str) -> str:
    """Rename a function, since a column may have the name of the function that it is given to."""
    return f"function {name}"


def _require_fitting(function: Any, call: ast.Call) -> None:
    keywords = [word.arg for word in call.keywords if word.arg]
    if len(keywords) == len(call.keywords) and not any(isinstance(part, ast.Starred) for part in call.args):
        require_signature(function, len(call.args), keywords)


def _convert_arguments(function: Any, call: ast.Call, scope: dict[str, Any]) -> None:
    """Have a call give polars or pyarrow to the parameters that are annotated so."""
    hints = hints_of(function)

    def converted(argument: ast.expr, hint: Any) -> ast.expr:
        if not asks_for_arrow(hint):
            return argument
        name = f"converted {len(scope)}"
        if isinstance(argument, ast.Name) and argument.id in scope:  # beforehand, so that it is not timed
            scope[name] = for_arrow(scope[argument.id], hint)
            return ast.copy_location(ast.Name(name, ast.Load()), argument)
        scope[name] = partial(for_arrow, hint=hint)
        return ast.fix_missing_locations(ast.Call(ast.Name(name, ast.Load()), [argument], []))

    for place, (argument, hint) in enumerate(zip(call.args, hints.values(), strict=False)):
        if isinstance(argument, ast.Starred):
            break
        call.args[place] = converted(argument, hint)
    for word in call.keywords:
        word.value = converted(word.value, hints.get(word.arg or ""))


@cache
def _digest(file: Path) -> str:
    return f"SHA-256 {sha256(file.read_bytes()).hexdigest()}" if file.is_file() else "not a file"


@cache
def _load(source: str) -> ModuleType:
    try:
        return _import_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise UncallableError(f"{source_name(source)} cannot be loaded: {describe_error(error)}") from None


def _import_folder(folder: Path) -> ModuleType:
    """Import a package under its own name, by which its modules import each other."""
    _look_first_in(folder.parent)
    start = folder / PACKAGE_FILE
    spec = ModuleSpec(folder.name if folder.name.isidentifier() else "_port", None, origin=str(start))
    spec.submodule_search_locations = [str(folder)]
    module = sys.modules[spec.name] = module_from_spec(spec)
    if start.is_file():
        execute(start, module)
    else:
        _look_first_in(folder)  # loose modules import each other by their bare names
    return module


def _look_first_in(folder: Path) -> None:
    sys.path[:] = dict.fromkeys([str(folder), *sys.path])


def _import_file(path: Path) -> ModuleType:
    if path.name == PACKAGE_FILE:
        return _import_folder(path.parent)
    _look_first_in(path.parent)  # for the modules beside it
    module = module_from_spec(ModuleSpec(f"_port_{path.stem}", None, origin=str(path)))
    sys.modules[module.__name__] = module
    execute(path, module)
    return module
