# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
# cython: infer_types=True
"""Decimal numbers from text, at several hundred megabytes a second."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import log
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
def _read(
    text: cython.p_const_uchar, value: cython.p_double, extreme_log: cython.p_double
) -> cython.p_const_uchar:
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
    if end == text or not (_is_space(end[0]) or end[0] == 0 or end[0] == ord("#")):
        return cython.NULL
    if mantissa and start == text and digits[0] | 32 == ord("e") and not 1e-300 < value[0] < 1e300:
        exponent = strtod(cython.cast(cython.p_const_char, digits + 1), cython.NULL)
        extreme_log[0] = log(_significand(start, digits)) + (exponent + whole) * log(10)
        value[0] = 1e300 if value[0] > 1 else 1e-300
    return end


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _significand(text: cython.p_const_uchar, end: cython.p_const_uchar) -> cython.double:
    """The digits as a fraction, with the point before the first."""
    total: cython.double = 0
    while end > text:
        end -= 1
        if end[0] != ord("."):
            total = (total + (end[0] - ord("0"))) / 10
    return total


def read_numbers(content: bytes, start: cython.Py_ssize_t, limit: cython.Py_ssize_t) -> tuple[Any, Any, int]:
    """At most `limit` numbers from `start` on, their extremes, and the offset of the first word not read.

    Real files hold weights such as 5e-525. Those are clamped, and listed as rows of position and natural log.
    """
    origin: cython.p_const_uchar = content
    result = np.empty(min(limit, len(content) // 2 + 1))  # pages that stay untouched cost nothing
    numbers: cython.double[::1] = result
    extremes: cython.double[:, ::1] = np.empty((len(content) // 5 + 1, 2))
    count: cython.Py_ssize_t = 0
    extreme_count: cython.Py_ssize_t = 0
    with cython.nogil:
        text = _skip_blanks(origin + start)
        while text[0] and count < numbers.shape[0]:
            extreme_log: cython.double = 0
            end = _read(text, cython.address(numbers[count]), cython.address(extreme_log))
            if not end:
                break
            if extreme_log:
                extremes[extreme_count, 0], extremes[extreme_count, 1] = count, extreme_log
                extreme_count += 1
            text = _skip_blanks(end)
            count += 1
    return result[:count], extremes.base[:extreme_count], text - origin
