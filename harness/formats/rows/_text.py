"""Reads many small files, and splits rows of text into a label and the numbers after it. Compiled."""

import cython
from cython.cimports.libc.math import NAN
from cython.cimports.libc.stdio import _IONBF, FILE, fclose, ferror, fopen, fread, setvbuf, snprintf
from cython.cimports.libc.stdlib import strtod
from cython.cimports.libc.string import memcmp
from cython.cimports.libcpp.string import string
from cython.cimports.libcpp.unordered_map import unordered_map
from cython.cimports.libcpp.vector import vector

Text = cython.typedef(cython.p_const_char)
Size = cython.typedef(cython.Py_ssize_t)

POWERS_OF_TEN = cython.declare(cython.double[23], [float(10**power) for power in range(23)])


def read_files(paths: vector[string], most_bytes: Size) -> list:
    """Each file's bytes, without the GIL; None for one that is longer than `most_bytes` or cannot be opened."""
    contents: vector[string]
    failed: vector[cython.int]
    chunk = cython.declare(cython.char[16384])
    file: cython.pointer[FILE]
    index: cython.size_t
    count: cython.size_t
    contents.resize(paths.size())
    failed.resize(paths.size(), 1)
    with cython.nogil:
        for index in range(paths.size()):
            file = fopen(paths[index].c_str(), "rb")
            if file == cython.NULL:
                continue
            setvbuf(file, cython.NULL, _IONBF, 0)
            count = cython.sizeof(chunk)
            while count == cython.sizeof(chunk) and cython.cast(Size, contents[index].size()) <= most_bytes:
                count = fread(chunk, 1, cython.sizeof(chunk), file)
                contents[index].append(chunk, count)
            failed[index] = ferror(file) or cython.cast(Size, contents[index].size()) > most_bytes
            fclose(file)
    results = []
    for index in range(paths.size()):
        results.append(None if failed[index] else contents[index].data()[: contents[index].size()])
    return results


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_separator(character: cython.char) -> cython.bint:
    return character == b" " or character == b"\t" or character == b"," or character == b";"


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def is_line_end(character: cython.char) -> cython.bint:
    return character == b"\n" or character == b"\r"


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_word(start: Text, end: Text, word: Text) -> cython.bint:
    while start < end and word[0] and (start[0] | 32) == word[0]:
        start += 1
        word += 1
    return start == end and word[0] == 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def parse_number(start: Text, value: cython.p_double) -> Text:
    """Where the number that starts here ends, or NULL if none does. It is correctly rounded, whatever the locale."""
    negative: cython.bint = start[0] == b"-"
    start += negative or start[0] == b"+"
    at: Text = start
    mantissa: cython.ulonglong = 0
    digits: Size
    point: Size = -1
    while b"0" <= at[0] <= b"9":
        mantissa = mantissa * 10 + (at[0] - 48)
        at += 1
    if at[0] == b".":
        point = at - start
        at += 1
        while b"0" <= at[0] <= b"9":
            mantissa = mantissa * 10 + (at[0] - 48)
            at += 1
    digits = at - start - (point >= 0)
    if digits == 0 or digits > 400:
        return cython.NULL
    exponent: Size = 0
    sign: Size = 1
    if (at[0] | 32) == 101:  # e or E
        sign = -1 if at[1] == b"-" else 1
        at += 2 if at[1] == b"-" or at[1] == b"+" else 1
        if not b"0" <= at[0] <= b"9":
            return cython.NULL
        while b"0" <= at[0] <= b"9":
            exponent = min(exponent * 10 + (at[0] - 48), 100000)
            at += 1
    exponent = sign * exponent - (digits - point if point >= 0 else 0)
    if digits <= 19 and mantissa >> 53 == 0 and -22 <= exponent <= 22:  # both exact, so one rounding
        value[0] = mantissa / POWERS_OF_TEN[-exponent] if exponent < 0 else mantissa * POWERS_OF_TEN[exponent]
    else:
        value[0] = parse_long_number(start, digits, exponent)
    if negative:
        value[0] = -value[0]
    return at


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def spells_no_number(start: Text, end: Text) -> cython.bint:
    start += start[0] == b"-" or start[0] == b"+"
    is_infinite: cython.bint = is_word(start, end, "inf") or is_word(start, end, "infinity")
    return is_infinite or is_word(start, end, "nan") or is_word(start, end, "null")


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def parse_long_number(at: Text, digits: Size, exponent: Size) -> cython.double:
    """strtod, on the digits without their point: the locale decides what strtod takes for one."""
    plain = cython.declare(cython.char[420])
    index: Size
    for index in range(digits):
        at += at[0] == b"."
        plain[index] = at[0]
        at += 1
    snprintf(cython.address(plain[digits]), 16, "e%d", cython.cast(cython.int, exponent))
    return strtod(plain, cython.NULL)


def split_rows(
    text: bytes,
    most_numbers: Size,
    label_at: Size,
    offset: cython.longlong[::1],
    line: cython.int[::1],
    label: cython.int[::1],
    length: cython.int[::1],
    difficult: cython.uchar[::1],
    numbers: cython.double[::1],
) -> tuple:
    """Fill the outputs with a row for each line that is neither blank nor a comment.

    A row's numbers are the last `most_numbers` or fewer fields, as far back as they are numbers, never the first
    field. What precedes them is its label. Returns the count of rows, of numbers, and the distinct labels.
    Unless `label_at` is 0, the label is that field, if any, with any other words, and numbers may precede it.
    """
    begin: Text = text
    end: Text = begin + len(text)
    at: Text = begin
    first: Text
    field: Text
    label_start: Text
    label_end: Text
    number_end: Text
    previous: Text = begin
    previous_length: Size = -1
    field_ends: vector[Text]
    values: vector[cython.double]
    codes: unordered_map[string, cython.int]
    slot: cython.p_int = cython.NULL
    value: cython.double = 0
    rows: Size = 0
    filled: Size = 0
    lines: cython.int = 1
    skipped: Size
    leading: Size  # how many numbers precede the label
    place: Size
    index: Size
    flagged: cython.bint
    with cython.nogil:
        while at < end:
            if is_separator(at[0]) or is_line_end(at[0]):
                lines += at[0] == b"\n" or (at[0] == b"\r" and at[1] != b"\n")
                at += 1
                continue
            first = label_start = label_end = at
            flagged, leading, place = False, 0, 0
            values.clear()
            field_ends.clear()
            while at < end and not is_line_end(at[0]):
                field, number_end = at, parse_number(at, cython.address(value))  # the NUL after `text` stops it
                at = at if number_end == cython.NULL else number_end
                while at < end and not is_separator(at[0]) and not is_line_end(at[0]):
                    at += 1
                if place != label_at and not flagged and (at == number_end or spells_no_number(field, at)):
                    values.push_back(value if at == number_end else NAN)
                    field_ends.push_back(at)
                elif label_at == 0 and values.size() >= 4 and is_word(field, at, "difficult"):
                    flagged = True
                else:
                    if label_end == first:
                        label_start, leading = field, values.size()
                    label_end = at
                    values.resize(leading)
                    field_ends.resize(leading)
                place += 1
                while at < end and is_separator(at[0]):
                    at += 1
            if first[0] == b"#" and (values.size() < 4 or is_separator(first[1])):
                continue
            skipped = max(cython.cast(Size, values.size()) - most_numbers, 0)
            if skipped:
                label_end = field_ends[skipped - 1]
            if label_end - label_start != previous_length or memcmp(label_start, previous, previous_length):
                previous, previous_length = label_start, label_end - label_start
                slot = cython.address(codes[string(label_start, previous_length)])
                if slot[0] == 0:
                    slot[0] = cython.cast(cython.int, codes.size())
            offset[rows], line[rows], label[rows], difficult[rows] = first - begin, lines, slot[0] - 1, flagged
            length[rows] = cython.cast(cython.int, values.size() - skipped)
            for index in range(length[rows]):
                numbers[filled + index] = values[skipped + index]
            filled += length[rows]
            rows += 1
    labels: list = [None] * codes.size()
    for entry in codes:
        labels[entry.second - 1] = entry.first.decode()
    return rows, filled, labels
