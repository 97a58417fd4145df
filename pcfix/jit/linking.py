"""Kernels that LLVM optimises and turns into machine code once.

numba does both for every function on its own, and again for each caller that it is linked into. The body of a parallel
loop has three such callers. Here a function that Python cannot call is only linked into those that it can.

This rests on numba's internals, so a release that it has not been tested with compiles in numba's own way.
"""

from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any, ClassVar

import numba
from llvmlite import binding
from numba.core import codegen, types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target

from pcfix.jit.interrupts import deferred_interrupts

IS_TESTED = (0, 61) <= numba.version_info.short <= (0, 68)
_ENTRY_POINT = "_ZN7cpython"  # how the name of a wrapper for Python starts


class _Library(codegen.JITCodeLibrary):
    _is_only_linked = False

    def _optimize_functions(self, ll_module: Any) -> None:
        """numba builds a pass manager even for a function that is only declared, and most are."""
        if numba.version_info.short >= (0, 68):  # earlier releases need the module itself
            ll_module.data_layout = self._codegen._data_layout
            ll_module = SimpleNamespace(functions=[each for each in ll_module.functions if not each.is_declaration])
        super()._optimize_functions(ll_module)

    def _optimize_final_module(self) -> None:
        self._is_only_linked = not any(each.name.startswith(_ENTRY_POINT) for each in self._final_module.functions)
        if not self._is_only_linked:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if not self._is_only_linked:
            super()._finalize_final_module()
            return
        self._finalize_dynamic_globals()
        self._finalized = True
        # numba writes to each function's environment variable, so that much must exist in memory.
        variables = [str(each) for each in self._final_module.global_variables if "NumbaEnv" in each.name[:16]]
        stub = binding.parse_assembly("\n".join([str(self._codegen._create_empty_module(self.name)), *variables]))
        self._codegen._add_module(stub)
        self._codegen._engine.finalize_object()


class _Callee(CPUDispatcher):
    """A kernel as other kernels see it."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """A constant argument, such as a counter's first value, would get a version of its own."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


class Kernel(CPUDispatcher):
    before_compiling: ClassVar[dict["Kernel", Callable[[], None]]] = {}

    def is_missing(self, sig: tuple) -> bool:
        """Whether there is a disk cache, and it lacks the version for these argument types."""
        cache: Any = self._cache  # type: ignore[attr-defined]
        if not isinstance(cache, FunctionCache):
            return False
        return cache._index_key(sig, cpu_target.target_context.codegen()) not in cache._cache_file._load_index()

    def compile(self, sig: Any) -> Any:
        if wait := self.before_compiling.get(self):
            wait()
        generator = cpu_target.target_context.codegen()
        with global_compiler_lock, deferred_interrupts():  # locked, so no other thread's function is compiled this way
            usual, generator._library_class = generator._library_class, _Library
            try:
                return super().compile(sig)
            finally:
                generator._library_class = usual

    @cached_property
    def _callee(self) -> _Callee:
        return _Callee(self.py_func, {}, self.targetoptions | {"no_cpython_wrapper": True})

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._callee)
