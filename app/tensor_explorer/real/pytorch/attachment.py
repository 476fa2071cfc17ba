"""Attaches the recorders to PyTorch, and keeps PyTorch from acting differently because of them."""

from __future__ import annotations

import re
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any

from ..memory import OwnReference
from ..mode_stacks import DISPATCH_MODES, FUNCTION_MODES, is_own
from ..observer import Observer
from ..patching import AroundImports, patched
from ..rewriting import plain_code
from .layers import hook_layers
from .modes import Modes
from .training import watching_training
from .unseen import watched_set

_OLDEST = "2.5"
_CAPTURING = {
    "torch.export._trace": ("_export", "_export_for_training"),
    "torch.fx._symbolic_trace": ("Tracer.trace",),
    "torch.fx.experimental.proxy_tensor": ("_MakefxTracer.trace",),
    "torch.jit._trace": ("_trace_impl", "trace_module"),
    "torch.jit": ("trace_module",),
}
"""The functions that turn code into a graph, by module. They would capture the recorders too."""
_NEED_COMPILER = ("torch._higher_order_ops.", "torch.nn.attention.")
"""Operations such as `cond` compile their functions, to find the tensors that those refer to."""


class Attachment:
    """Records PyTorch while it is entered, from the moment that the program has imported it."""

    def __init__(self, observer: Observer) -> None:
        self._observer, self._is_attached, self._depth = observer, False, 0
        self._recorders, self._patches = ExitStack(), ExitStack()

    def __enter__(self) -> None:
        with ExitStack() as undo:
            undo.push(self)
            imports = AroundImports({"torch", "torch._dynamo", *_CAPTURING}, self.aside)
            self._recorders.enter_context(imports)
            self._attach()
            undo.pop_all()

    def __exit__(self, *_: object) -> None:
        self._depth += 1  # For good, in case the program has kept one of the patches.
        self._patches.close()
        self._recorders.close()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Leave PyTorch and the program just as they are without watching, for a while."""
        self._depth += 1
        try:
            with ExitStack() as stack:
                if self._depth == 1:
                    self._patches.close()
                    stack.enter_context(self._observer.looking_away())
                    if self._is_attached:
                        stack.enter_context(_without_own_hooks())
                        stack.enter_context(FUNCTION_MODES.without_own())
                        stack.enter_context(DISPATCH_MODES.without_own())
                yield
        finally:
            self._depth -= 1
            if not self._depth:
                self._attach()

    def _attach(self) -> None:
        torch, observer = sys.modules.get("torch"), self._observer
        if torch is None or not hasattr(torch, "compile"):  # Or its import has failed.
            return
        if not self._is_attached:
            if torch.__version__ < f"{_OLDEST}.dev0":
                raise RuntimeError(
                    f"Tensor Explorer needs PyTorch {_OLDEST} or later to watch it, and this is "
                    f"{torch.__version__}. Upgrade it with `pip install --upgrade torch`."
                )
            self._is_attached, stack = True, self._recorders
            self._modes = modes = Modes(observer, stack.enter_context(watching_training(observer)))
            modes.push()
            # The program may leave a mode of its own on, as `set_default_device` does.
            stack.callback(FUNCTION_MODES.take_own)
            stack.enter_context(hook_layers(observer, modes))
        for each in self._all_patches(torch):
            self._patches.enter_context(each)

    def _all_patches(self, torch: Any) -> Iterator[AbstractContextManager[object]]:
        # Attention leaves its fused path, with other values and strides, if it finds a mode on.
        yield _builtin(torch, _ignoring_own_mode, "aten::has_torch_function")
        yield patched(torch.overrides, "has_torch_function", _ignoring_own_mode)
        # `swap_tensors` refuses a tensor with weak references.
        yield patched(torch.utils, "weakref", SimpleNamespace(getweakrefs=_others_references))
        yield patched(torch.Tensor, "set_", watched_set(self._observer, torch.Tensor.set_))
        backward = self._modes.reporting_backward(torch.autograd.backward)
        yield patched(torch.autograd, "backward", backward)
        for owner, name in (
            (torch.ScriptFunction, "__call__"),
            (torch.ScriptMethod, "__call__"),
            (sys.modules["torch._functorch.vmap"], "_unwrap_batched"),  # It moves the mapped axis.
        ):
            yield patched(owner, name, self._modes.by_operations(getattr(owner, name)))
        for name, paths in _CAPTURING.items():
            for *inner, last in (path.split(".") for path in paths):
                owner = sys.modules.get(name)
                owner = getattr(owner, inner[0], None) if inner else owner
                if function := getattr(owner, last, None):
                    yield patched(owner, last, self._unwatched(function))
        yield patched(torch, "compile", self._sparing_operations(torch.compile))
        if compiler := sys.modules.get("torch._dynamo.eval_frame"):
            # Compiled code runs as plain Python, so that its operations can be seen.
            set_compiler = compiler._maybe_set_eval_frame
            yield patched(compiler, "_maybe_set_eval_frame", lambda _: set_compiler(None))
            if hasattr(compiler, "_stance"):  # From 2.6.
                yield patched(compiler, "_stance", compiler.DynamoStance("force_eager"))
            # A compiled module warns that hooks on all modules will fire twice.
            yield patched(torch.nn.modules.module, "_has_any_global_hook", _has_others_hooks)

    def _unwatched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def unwatched(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            with self.aside(), plain_code():
                return function(*args, **kwargs)

        return unwatched

    def _sparing_operations(self, plain: Callable[..., Any]) -> Callable[..., Any]:
        """Make a `torch.compile` that still compiles for PyTorch's operations, each as one step."""

        @wraps(plain)
        def compile(*args: Any, **kwargs: Any) -> Any:
            compiled = plain(*args, **kwargs)
            if not sys._getframe(1).f_globals.get("__name__", "").startswith(_NEED_COMPILER):
                return compiled
            run = self._unwatched(compiled)
            if self._observer.is_busy:
                return run
            name = re.sub(r"^_|_h?op_wrapper$", "", getattr(compiled, "__name__", "operation"))
            # As a function of ours, it is never made again.
            step = self._modes.recorder(lambda *given, **named: run(*given, **named), name)
            return lambda *given, **named: step.run(given, named)

        return compile


def _others_references(value: object) -> list[object]:
    return [each for each in weakref.getweakrefs(value) if type(each) is not OwnReference]


def _ignoring_own_mode(arguments: Any) -> Any:
    is_operator = sys._getframe(1).f_globals.get("__name__") == "torch._ops"  # Such as `cond`.
    with nullcontext() if is_operator else FUNCTION_MODES.without_own():
        return sys.modules["torch"]._C._has_torch_function(arguments)


@contextmanager
def _builtin(torch: Any, function: object, operation: str) -> Iterator[None]:
    """Have TorchScript compile a call of `function` as that operation."""
    table = torch.jit._builtins._get_builtin_table()
    table[id(function)] = operation
    try:
        yield
    finally:
        table.pop(id(function), None)


def _global_hooks() -> list[dict[int, object]]:
    tables = vars(sys.modules["torch.nn.modules.module"])
    return [x for name, x in tables.items() if name.startswith("_global") and name[-6:] == "_hooks"]


def _has_others_hooks() -> bool:
    return not all(is_own(hook) for table in _global_hooks() for hook in table.values())


@contextmanager
def _without_own_hooks() -> Iterator[None]:
    with ExitStack() as undo:
        for table in _global_hooks():
            for key in [key for key, hook in table.items() if is_own(hook)]:
                undo.callback(partial(table.__setitem__, key, table.pop(key)))
        yield
