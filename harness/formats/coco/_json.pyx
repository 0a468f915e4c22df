"""Binds simdjson: the parser, its values, and the columns that records are appended to."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.unicode cimport PyUnicode_DecodeUTF8
from cython.operator cimport dereference, preincrement
from libc.math cimport NAN, fabs, floor
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy
from libcpp cimport bool as cpp_bool
from libcpp.string cimport string, to_string
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector


cdef extern from "<string_view>" namespace "std" nogil:
    cppclass string_view:
        const char* data()
        size_t size()


cdef extern from "simdjson.h" namespace "simdjson" nogil:
    """
    #include "simdjson.cpp"
    """
    const size_t SIMDJSON_PADDING
    const int MEMALLOC

    cppclass Element "simdjson::dom::element":
        int get_array "get"(Array&)
        int get_object "get"(Object&)
        int get_double "get"(double&)
        int get_int64 "get"(int64_t&)
        int get_uint64 "get"(uint64_t&)
        int get_bool "get"(cpp_bool&)
        int get_string "get"(string_view&)
        bint is_null()

    cppclass ArrayIterator "simdjson::dom::array::iterator":
        Element operator*()
        ArrayIterator& operator++()
        bint operator!=(ArrayIterator)

    cppclass Array "simdjson::dom::array":
        ArrayIterator begin()
        ArrayIterator end()
        size_t size()

    cppclass ObjectIterator "simdjson::dom::object::iterator":
        string_view key()
        Element value()
        ObjectIterator& operator++()
        bint operator!=(ObjectIterator)

    cppclass Object "simdjson::dom::object":
        ObjectIterator begin()
        ObjectIterator end()

    cppclass Parsed "simdjson::simdjson_result<simdjson::dom::element>":
        int get(Element&)

    cppclass DomParser "simdjson::dom::parser":
        int allocate(size_t capacity, size_t depth)
        size_t capacity()
        Parsed parse(const uint8_t* text, size_t length, bint copy)


cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    #endif
    // As NumPy does for its large arrays: a page fault for every 4 KB costs more than filling the pages.
    static void prefer_huge_pages(void* start, size_t bytes) {
    #ifdef MADV_HUGEPAGE
        if (bytes >= (4u << 20)) madvise((void*)(((uintptr_t)start + 4095) & ~(uintptr_t)4095), bytes - 4096, MADV_HUGEPAGE);
    #endif
    }
    """
    void prefer_huge_pages(void* start, size_t bytes)


PADDING = SIMDJSON_PADDING
cdef enum:
    SMALL_IDS = 2048


cdef inline bint named(string_view key, const char* name, size_t length) noexcept nogil:
    return key.size() == length and memcmp(key.data(), name, length) == 0


cdef str as_text(string_view text):
    return PyUnicode_DecodeUTF8(text.data(), text.size(), NULL)


cdef double unquoted(string_view text) noexcept with gil:
    try:
        return float(as_text(text))
    except ValueError:
        return NAN


cdef inline double as_number(Element value) noexcept nogil:
    cdef double number = 0
    cdef string_view text
    if not value.get_double(number):
        return number
    return NAN if value.get_string(text) else unquoted(text)


cdef int as_flag(Element value) noexcept nogil:
    """0 or 1; -1 for anything else."""
    cdef cpp_bool truth = False
    cdef double number = as_number(value)
    if number == number:
        return number != 0
    if not value.get_bool(truth):
        return truth
    return 0 if value.is_null() else -1


cdef bint append_numbers(Element value, vector[double]& numbers) except -1 nogil:
    cdef Array array
    cdef double number
    if value.get_array(array):
        return False
    cdef ArrayIterator item = array.begin()
    while item != array.end():
        number = as_number(dereference(item))
        if number != number:
            return False
        numbers.push_back(number)
        preincrement(item)
    return True


cdef object as_python(Element value):
    """Scalars and lists. Nested objects hold nothing that is read, and become empty."""
    cdef int64_t whole = 0
    cdef uint64_t large = 0
    cdef double number = 0
    cdef string_view text
    cdef Array array
    cdef ArrayIterator item
    if not value.get_int64(whole):
        return whole
    if not value.get_string(text):
        return as_text(text)
    if not value.get_uint64(large):
        return large
    if not value.get_double(number):
        return number
    if value.get_array(array):
        return None if value.is_null() else {}
    items = []
    item = array.begin()
    while item != array.end():
        items.append(as_python(dereference(item)))
        preincrement(item)
    return items


@cython.final
cdef class Keys:
    """Numbers each distinct id in order of appearance."""

    cdef vector[int64_t] numbers
    cdef int32_t[SMALL_IDS] small_slots  # a slot holds the id's code plus one, so that 0 means unseen
    cdef unordered_map[int64_t, int32_t] number_slots
    cdef unordered_map[string, int32_t] text_slots
    cdef int64_t last_number
    cdef int32_t* last_slot

    cdef int32_t code(self, Element value) except -2 nogil:
        """The id's code, or -1 if the value is no id."""
        cdef int64_t whole = 0
        cdef uint64_t large = 0
        cdef double number = 0
        cdef string_view text
        if value.get_int64(whole):
            if not value.get_string(text):
                return self.claim(&self.text_slots[string(text.data(), text.size())], 0)
            if not value.get_uint64(large):
                return self.claim(&self.text_slots[to_string(<unsigned long long>large)], 0)
            if value.get_double(number) or number != floor(number) or fabs(number) > 9e15:
                return -1
            whole = <int64_t>number
        return self.number_code(whole)

    cdef inline int32_t number_code(self, int64_t whole) except -2 nogil:
        if 0 <= whole < SMALL_IDS:
            return self.claim(&self.small_slots[whole], whole)
        if whole != self.last_number:
            self.last_number, self.last_slot = whole, &self.number_slots[whole]
        return self.claim(self.last_slot, whole)

    cdef int adopt(self, Keys other, vector[int32_t]& column) except -1 nogil:
        """Take on another's ids, and renumber a column of its codes."""
        cdef vector[const string*] texts
        cdef vector[int32_t] own
        cdef size_t index
        cdef unordered_map[string, int32_t].iterator entry = other.text_slots.begin()
        texts.resize(other.numbers.size(), NULL)
        while entry != other.text_slots.end():
            texts[dereference(entry).second - 1] = &dereference(entry).first
            preincrement(entry)
        own.push_back(-1)
        for index in range(texts.size()):
            if texts[index] == NULL:
                own.push_back(self.number_code(other.numbers[index]))
            else:
                own.push_back(self.claim(&self.text_slots[dereference(texts[index])], 0))
        for index in range(column.size()):
            column[index] = own[column[index] + 1]
        return 0

    cdef inline int32_t claim(self, int32_t* slot, int64_t number) except -2 nogil:
        if slot[0] == 0:
            self.numbers.push_back(number)
            slot[0] = <int32_t>self.numbers.size()
        return slot[0] - 1

    def ids(self):
        cdef list ids = self.numbers
        for entry in self.text_slots:
            ids[entry.second - 1] = entry.first.decode()
        return ids


@cython.final
cdef class Parser:
    """simdjson's working memory, which one thread reuses from block to block."""

    cdef DomParser* parser
    cdef size_t depth

    def __cinit__(self, size_t depth):
        self.parser, self.depth = new DomParser(), depth

    def __dealloc__(self):
        del self.parser

    cdef int parse(self, const uint8_t* text, size_t length, Element& root) noexcept nogil:
        if self.parser.capacity() < length and self.parser.allocate(length + length // 4, self.depth):
            return MEMALLOC
        return self.parser.parse(text, length, False).get(root)


cdef bint is_empty(Element value) noexcept nogil:
    cdef Array array
    cdef Object fields
    cdef string_view text
    if not value.get_array(array):
        return array.size() == 0
    if not value.get_object(fields):
        return not (fields.begin() != fields.end())
    return value.is_null() or (not value.get_string(text) and text.size() == 0)


ctypedef fused Column:
    vector[int32_t]
    vector[int64_t]
    vector[double]
    vector[uint8_t]
    vector[char]


cdef void shift(vector[int64_t]& ends, int64_t by) noexcept nogil:
    cdef size_t index
    for index in range(ends.size()):
        ends[index] += by


cdef int extend(Column& column, Column& more, double share) except -1 nogil:
    """Room is made for the whole file at once, at this piece's rate; what is never written costs nothing."""
    if column.size() + more.size() > column.capacity():
        column.reserve(column.size() + max(<size_t>(more.size() / share * 1.2), more.size(), column.size() // 4))
        prefer_huge_pages(column.data(), column.capacity() * sizeof(column[0]))
    column.insert(column.end(), more.begin(), more.end())
    return 0


@cython.final
cdef class Memory:
    """Owns one column, and lends its bytes to NumPy."""

    cdef vector[int32_t] ints
    cdef vector[int64_t] longs
    cdef vector[double] doubles
    cdef vector[uint8_t] octets
    cdef vector[char] chars
    cdef void* start
    cdef Py_ssize_t size

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.start if self.size else <void*>self, self.size, False, flags)


cdef Memory exported(Column& column):
    cdef Memory memory = Memory()
    memory.start, memory.size = column.data(), column.size() * sizeof(column[0])
    if Column is vector[int32_t]:
        memory.ints.swap(column)
    elif Column is vector[int64_t]:
        memory.longs.swap(column)
    elif Column is vector[double]:
        memory.doubles.swap(column)
    elif Column is vector[uint8_t]:
        memory.octets.swap(column)
    else:
        memory.chars.swap(column)
    return memory


# Each format's records have a file of their own. They are included, so that simdjson is compiled only once.
include "records.pxi"
include "../benchmarks/crowdhuman_records.pxi"
