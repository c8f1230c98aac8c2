"""planted.h for Python. Work is always computation here."""

import ctypes
from collections.abc import Callable
from pathlib import Path

_library = ctypes.CDLL(str(Path(__file__).with_name("libplanted.so")))
_library.planted_next.restype = ctypes.c_bool
_library.planted_check.argtypes = [ctypes.c_bool]
_library.planted_work_begin.argtypes = [ctypes.c_double]
_library.planted_work_remains.restype = ctypes.c_bool

begin: Callable[[int, int], object] = _library.planted_begin
next_iteration: Callable[[], bool] = _library.planted_next
iteration: Callable[[], int] = _library.planted_iteration
check: Callable[[bool], object] = _library.planted_check
end: Callable[[], int] = _library.planted_end
work_begin: Callable[[float], object] = _library.planted_work_begin
work_remains: Callable[[], bool] = _library.planted_work_remains
