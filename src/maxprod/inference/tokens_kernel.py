# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
# cython: infer_types=True
"""Decimal numbers from text, at several hundred megabytes a second."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, floor, log
from cython.cimports.libc.stdlib import strtod
from cython.cimports.libc.string import memcmp

_POWERS = cython.declare(cython.double[16], [float("1" + "0" * zeros) for zeros in range(16)])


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


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _repeats(text: cython.p_const_uchar, period: cython.Py_ssize_t) -> cython.bint:
    """Whether the last word and its separator come again, as most do in a sparse table."""
    tail = max(period - 8, 0)
    return memcmp(text, text - period, 8) == 0 and memcmp(text + tail, text + tail - period, 8) == 0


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
    period: cython.Py_ssize_t = 0
    last: cython.Py_ssize_t = len(content) - 16
    with cython.nogil:
        text = _skip_blanks(origin + start)
        while text[0] and count < numbers.shape[0]:
            if 0 < period <= 16 and text - origin < last and _repeats(text, period):
                numbers[count] = numbers[count - 1]
                end = text + period
            else:
                extreme_log: cython.double = 0
                end = _read(text, cython.address(numbers[count]), cython.address(extreme_log))
                if not end:
                    break
                period = 0 if extreme_log else end - text + 1
                if extreme_log:
                    extremes[extreme_count, 0], extremes[extreme_count, 1] = count, extreme_log
                    extreme_count += 1
            following = _skip_blanks(end)
            period = period if following == text + period else 0
            text = following
            count += 1
    return result[:count], extremes.base[:extreme_count], text - origin


def walk_rows(
    numbers: cython.const[cython.double][::1], position: cython.Py_ssize_t, count: cython.Py_ssize_t
) -> Any:
    """Where each of `count` length-prefixed rows starts, and where the last ends. Stops at a bad one."""
    heads: cython.Py_ssize_t[::1] = np.empty(min(count, numbers.shape[0]) + 1, np.intp)
    done: cython.Py_ssize_t = 0
    heads[0] = position
    while done < count and position < numbers.shape[0]:
        length = numbers[position]
        if not (0 <= length < numbers.shape[0] - position and length == floor(length)):
            break
        position += 1 + cython.cast(cython.Py_ssize_t, length)
        done += 1
        heads[done] = position
    return heads.base[: done + 1]


def pack_energies(
    numbers: cython.double[::1],
    firsts: cython.const[cython.Py_ssize_t][::1],
    lengths: cython.const[cython.Py_ssize_t][::1],
    logs: cython.bint,
) -> int:
    """Move runs of weights, or of their `logs`, to the front as energies. Returns -1, or a bad position."""
    done: cython.Py_ssize_t = 0
    bad: cython.Py_ssize_t = -1
    known: cython.double = 0 if logs else 1
    energy: cython.double = 0
    with cython.nogil:
        for run in range(firsts.shape[0]):
            for position in range(firsts[run], firsts[run] + lengths[run]):
                if numbers[position] != known:
                    known = numbers[position]
                    energy = -known if logs else -log(known)
                    if not energy > -INFINITY:
                        bad = position
                        break
                numbers[done] = energy
                done += 1
            if bad >= 0:
                break
    return bad
