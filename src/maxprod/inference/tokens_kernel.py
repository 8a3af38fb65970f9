# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
# cython: infer_types=True
"""Decimal numbers from text, at several hundred megabytes a second."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, fabs
from cython.cimports.libc.stdlib import strtod

_POWERS = cython.declare(cython.double[16], [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15])  # fmt: skip


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_space(character: cython.uchar) -> cython.bint:
    return character == 32 or 9 <= character <= 13


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _skip_blanks(text: cython.p_const_uchar) -> cython.p_const_uchar:
    """Skip white space, and comments from # to the end of the line."""
    while True:
        while _is_space(text[0]):
            text += 1
        if text[0] != ord("#"):
            return text
        while text[0] and text[0] != ord("\n") and text[0] != ord("\r"):
            text += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _read(text: cython.p_const_uchar, value: cython.p_double) -> cython.p_const_uchar:
    """Read one number and return its end, or NULL. Up to 15 plain digits round correctly in one division."""
    mantissa: cython.ulonglong = 0
    start: cython.p_const_uchar = text + 1 if text[0] == ord("-") else text
    digits: cython.p_const_uchar = start
    while ord("0") <= digits[0] <= ord("9"):
        mantissa = 10 * mantissa + digits[0] - ord("0")
        digits += 1
    whole: cython.Py_ssize_t = digits - start
    decimals: cython.Py_ssize_t = 0
    if digits[0] == ord("."):
        digits += 1
        while ord("0") <= digits[decimals] <= ord("9"):
            mantissa = 10 * mantissa + digits[decimals] - ord("0")
            decimals += 1
        digits += decimals
    if _is_space(digits[0]) and 0 < whole + decimals <= 15:
        magnitude = cython.cast(cython.longlong, mantissa) / _POWERS[decimals]
        value[0] = magnitude if start == text else -magnitude
        return digits
    stop = cython.declare(cython.p_char)
    value[0] = strtod(cython.cast(cython.p_const_char, text), cython.address(stop))
    end = cython.cast(cython.p_const_uchar, stop)
    out_of_range: cython.bint = mantissa != 0 and (value[0] == 0 or fabs(value[0]) == INFINITY)
    if end == text or out_of_range or not (_is_space(end[0]) or end[0] == 0 or end[0] == ord("#")):
        return cython.NULL
    return end


def read_numbers(content: bytes, start: cython.Py_ssize_t, limit: cython.Py_ssize_t) -> tuple[Any, int]:
    """At most `limit` numbers from `start` on, and the offset of the first word that was not read."""
    origin: cython.p_const_uchar = content
    result = np.empty(min(limit, len(content) // 2 + 1))  # pages that stay untouched cost nothing
    numbers: cython.double[::1] = result
    count: cython.Py_ssize_t = 0
    with cython.nogil:
        text = _skip_blanks(origin + start)
        while text[0] and count < numbers.shape[0]:
            end = _read(text, cython.address(numbers[count]))
            if not end:
                break
            text = _skip_blanks(end)
            count += 1
    return result[:count], text - origin
