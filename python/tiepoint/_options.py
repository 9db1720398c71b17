"""Checks of scalar arguments, whose errors name the argument. The library checks what they mean."""

import operator
from typing import Any

from tiepoint._errors import InputError


def whole(name: str, value: Any, bits: int = 31) -> int:
    """An integer in [0, 2**bits). A float such as 1e9 counts if it is one."""
    try:
        number = operator.index(value)
    except TypeError:
        if not (isinstance(value, float) and value.is_integer()):
            raise TypeError(f"{name}: expected an integer, got {value!r}") from None
        number = int(value)
    if not 0 <= number < 1 << bits:
        raise InputError(f"{name}: expected an integer from 0 to below 2**{bits}, got {value!r}")
    return number


def real(name: str, value: Any) -> float:
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name}: expected a number, got {value!r}")
    return float(value)
