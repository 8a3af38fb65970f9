# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
"""Loops over columns of text: splitting a CIF table, reading and writing numbers, finding equal rows."""

import cython
from cython.cimports.libc.math import NAN, fabs, rint
from cython.cimports.libc.string import memcpy


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_blank(byte: cython.uchar) -> cython.bint:
    return byte <= 32


@cython.final
@cython.cclass
class CifTable:
    """The values of a CIF loop, which start at `start` and run to the next tag or keyword."""

    text: cython.const[cython.uchar][::1]
    start: cython.Py_ssize_t
    first: cython.Py_ssize_t
    last: cython.Py_ssize_t

    def __init__(self, text: bytes, start: int) -> None:
        self.text, self.start = text, start

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _advance(self) -> cython.bint:
        """Make `text[first:last]` the next value, quotes included. False at the table's end."""
        size: cython.Py_ssize_t = self.text.shape[0]
        at: cython.Py_ssize_t = self.last
        while at < size and (_is_blank(self.text[at]) or self.text[at] == ord("#")):
            if self.text[at] == ord("#"):
                while at < size and self.text[at] != ord("\n"):
                    at += 1
            at += 1
        if at >= size or self.text[at] == ord("_") or self._is_keyword(at):
            return False
        self.first = at
        opening: cython.uchar = self.text[at]
        at += 1
        if opening == ord("'") or opening == ord('"'):
            while at < size and self.text[at] != ord("\n"):
                if _is_blank(self.text[at]) and self.text[at - 1] == opening and at > self.first + 1:
                    break
                at += 1
            if self.text[at - 1] != opening or at == self.first + 1:
                return False  # an open quote: what is left over fails to parse
        else:
            while at < size and not _is_blank(self.text[at]):
                at += 1
        self.last = at
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_keyword(self, at: cython.Py_ssize_t) -> cython.bint:
        """Whether loop_ or data_ starts here, in either case."""
        if at + 4 >= self.text.shape[0] or self.text[at + 4] != ord("_"):
            return False
        word: cython.uint = 0
        k: cython.Py_ssize_t
        for k in range(4):
            word = word << 8 | self.text[at + k] | 32
        return word == 0x6C6F6F70 or word == 0x64617461

    def measure(self, widths: cython.longlong[::1]) -> tuple[int, int]:
        """Record each column's longest value. Returns the number of values, and where the last one ends."""
        count: cython.Py_ssize_t = 0
        column: cython.Py_ssize_t = 0
        self.last = self.start
        with cython.nogil:
            while self._advance():
                widths[column] = max(widths[column], self.last - self.first)
                column = column + 1 if column + 1 < widths.shape[0] else 0
                count += 1
        return count, self.last

    def fill(self, offsets: cython.longlong[::1], rows: cython.uchar[:, ::1]) -> None:
        """Copy each value to its column's offset in its row."""
        k: cython.Py_ssize_t
        self.last = self.start
        with cython.nogil:
            for row in range(rows.shape[0]):
                for column in range(offsets.shape[0]):
                    self._advance()
                    for k in range(self.last - self.first):
                        rows[row, offsets[column] + k] = self.text[self.first + k]


def read_decimals(text: cython.const[cython.uchar][:, :], values: cython.double[::1]) -> None:
    """Read each row as a plain decimal number of up to 15 digits, or NaN if it is anything else."""
    width: cython.Py_ssize_t = text.shape[1]
    with cython.nogil:
        for row in range(text.shape[0]):
            at: cython.Py_ssize_t = 0
            while at < width - 1 and _is_blank(text[row, at]):
                at += 1
            negative: cython.bint = text[row, at] == ord("-")
            at += negative
            whole: cython.ulonglong = 0
            scale: cython.ulonglong = 0
            digits: cython.Py_ssize_t = 0
            while at < width:
                if ord("0") <= text[row, at] <= ord("9"):
                    whole = whole * 10 + (text[row, at] - 48)
                    scale *= 10
                    digits += 1
                elif text[row, at] == ord(".") and scale == 0:
                    scale = 1
                else:
                    break
                at += 1
            while at < width and _is_blank(text[row, at]):
                at += 1
            value: cython.double = cython.cast(cython.double, whole) / (scale + (scale == 0))
            values[row] = (-value if negative else value) if at == width and 0 < digits < 16 else NAN


def write_decimals(
    values: cython.const[cython.double][:], decimals: cython.int, text: cython.uchar[:, :]
) -> int:
    """Write each value at the right of its row. Returns the first row that is too narrow, or -1."""
    scale: cython.double = 10.0**decimals
    for row in range(values.shape[0]):
        scaled: cython.double = rint(values[row] * scale)
        if not fabs(scaled) < 1e18:
            return row
        rest: cython.ulonglong = cython.cast(cython.ulonglong, fabs(scaled))
        at: cython.Py_ssize_t = text.shape[1]
        written: cython.int = 0
        while rest or written <= decimals:
            point: cython.bint = written == decimals and decimals > 0
            if at < 1 + point + (scaled < 0):
                return row
            if point:
                at -= 1
                text[row, at] = ord(".")
            at -= 1
            text[row, at] = 48 + rest % 10
            rest //= 10
            written += 1
        if scaled < 0:
            text[row, at - 1] = ord("-")
    return -1


@cython.final
@cython.cclass
class RowKeys:
    """Finds the equal rows of several columns, each given as rows of bytes, of which the first 8 count."""

    keys: cython.ulonglong[:, ::1]

    def __init__(self, columns: list[object], keys: cython.ulonglong[:, ::1]) -> None:
        """`keys` is room for one word for each row and column."""
        column: cython.const[cython.uchar][:, :]
        word: cython.Py_ssize_t
        self.keys = keys
        for word in range(keys.shape[1]):
            column = columns[word]
            for row in range(keys.shape[0]):
                keys[row, word] = _word(cython.address(column[row, 0]), column.shape[1])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _hash(self, row: cython.Py_ssize_t) -> cython.ulonglong:
        mixed: cython.ulonglong = 0
        for word in range(self.keys.shape[1]):
            mixed = (mixed ^ self.keys[row, word]) * cython.cast(cython.ulonglong, 0x5851F42D4C957F2D)
            mixed ^= mixed >> 29
        return mixed ^ mixed >> 32

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _same(self, a: cython.Py_ssize_t, b: cython.Py_ssize_t) -> cython.bint:
        differences: cython.ulonglong = 0
        for word in range(self.keys.shape[1]):
            differences |= self.keys[a, word] ^ self.keys[b, word]
        return differences == 0

    def group(self, buckets: cython.int[::1], groups: cython.int[::1], firsts: cython.int[::1]) -> int:
        """Give each row its group, and each group its first row. Returns the number of groups.

        `buckets` is all zeros, and its length is a power of two above the number of rows.
        """
        mask: cython.Py_ssize_t = buckets.shape[0] - 1
        count: cython.int = 0
        for row in range(self.keys.shape[0]):
            at: cython.Py_ssize_t = self._hash(row) & mask
            while buckets[at] and not self._same(firsts[buckets[at] - 1], row):
                at = (at + 1) & mask
            if not buckets[at]:
                firsts[count] = row
                count += 1
                buckets[at] = count
            groups[row] = buckets[at] - 1
        return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word(start: cython.p_const_uchar, size: cython.Py_ssize_t) -> cython.ulonglong:
    word: cython.ulonglong = 0
    if size >= 8:
        memcpy(cython.address(word), start, 8)
    else:
        for k in range(size):
            word = word << 8 | start[k]
    return word
