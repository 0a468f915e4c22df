"""Binds simdjson: parses a block of COCO JSON, or lines of odgt, and appends the records to columns."""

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

from harness.core import flags as meanings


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
PROBLEMS = (
    "is not an object",
    "has no image_id, or one that is neither a whole number nor text",
    "has no category_id, or one that is neither a whole number nor text",
    "has no bbox of four numbers, or of five for a rotated box",
    "has a segmentation that is neither a list of polygons nor a run-length mask",
    "has keypoints that are not a list of numbers",
    "has an iscrowd or ignore field that is neither 0 nor 1",
)

cdef enum Problem:
    NOT_AN_OBJECT, BAD_IMAGE, BAD_CATEGORY, BAD_BOX, BAD_MASK, BAD_KEYPOINTS, BAD_FLAG

cdef uint8_t CROWD = meanings.CROWD, IGNORE = meanings.IGNORE, NO_KEYPOINTS = meanings.NO_KEYPOINTS, UNBOXED = meanings.UNBOXED
cdef uint8_t POLYGONS = meanings.POLYGONS, RUNS = meanings.RUNS, COMPRESSED = meanings.COMPRESSED
cdef uint8_t AS_ROTATION = meanings.AS_ROTATION, AS_FIVE_NUMBERS = meanings.AS_FIVE_NUMBERS
cdef uint8_t AS_RADIANS = meanings.AS_RADIANS, AS_CORNERS = meanings.AS_CORNERS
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


cdef struct Rotation:
    uint8_t form
    double[8] numbers


cdef void read_rotation(Element value, uint8_t form, size_t length, Rotation* rotation) noexcept nogil:
    """Take a list of so many numbers, unless the record has a better form."""
    cdef Array array
    cdef size_t index
    if form < rotation.form or value.get_array(array) or array.size() != length:
        return
    cdef ArrayIterator item = array.begin()
    rotation.form = form
    for index in range(8):
        rotation.numbers[index] = 0
        if index < length:
            rotation.numbers[index] = as_number(dereference(item))
            preincrement(item)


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


@cython.final
cdef class Records:
    """The records of consecutive blocks, as columns."""

    cdef bint want_shapes
    cdef readonly Keys image_keys, category_keys
    cdef readonly dict lists  # the fields of `images` and `categories`, by list and field
    cdef readonly list top_keys  # of the last block, if the file is an object
    cdef readonly bint has_annotations, has_scores, has_areas, has_masks, has_keypoints, has_rotations
    cdef readonly Py_ssize_t count, problem_count, problem_record, problem
    cdef readonly Py_ssize_t angles, difficult, drawn_crowds  # counts of annotations with these further fields
    cdef bint stored_facts  # areas, ids and flags, which a results list does not carry
    cdef vector[int32_t] image, label, mask_size
    cdef vector[int64_t] mask_numbers_end, mask_text_end, keypoints_end
    cdef vector[double] box, score, area, annotation_id, mask_numbers, keypoints
    cdef vector[double] rotations, height_and_visibility
    cdef vector[uint8_t] flags, mask_kind, rotation_form
    cdef vector[char] mask_text

    def __cinit__(self, bint want_shapes, size_t expected_rows):
        self.want_shapes = want_shapes
        self.image_keys, self.category_keys = Keys(), Keys()
        self.lists, self.top_keys = {}, []
        self.image.reserve(expected_rows)
        self.label.reserve(expected_rows)
        self.box.reserve(4 * expected_rows)
        self.score.reserve(expected_rows)

    def feed(self, Parser parser not None, const uint8_t[::1] buffer, size_t length, dict wanted):
        """Parse the buffer's first `length` bytes. Returns False, having taken nothing, if they are not JSON."""
        cdef Element root
        cdef Object fields
        cdef Array array
        cdef ObjectIterator field
        cdef int failed = 0
        if length + SIMDJSON_PADDING > <size_t>buffer.shape[0]:
            raise ValueError("the buffer needs padding")
        with nogil:
            failed = parser.parse(&buffer[0], length, root)
            if not failed and not root.get_array(array):
                self.add_annotations(array)
        if failed == MEMALLOC:
            raise MemoryError
        if failed or root.get_object(fields):
            return not failed
        self.stored_facts = True
        self.top_keys = []
        field = fields.begin()
        while field != fields.end():
            key = as_text(field.key())
            self.top_keys.append(key)
            if not field.value().get_array(array):
                if key == "annotations":
                    with nogil:
                        self.add_annotations(array)
                elif key in wanted:
                    self.add_objects(array, self.lists.setdefault(key, {name: [] for name in wanted[key]}))
            preincrement(field)
        return True

    cdef add_objects(self, Array array, dict columns):
        cdef Object fields
        cdef ObjectIterator field
        cdef ArrayIterator item = array.begin()
        cdef vector[string] names = [name.encode() for name in columns]
        cdef list lists = list(columns.values()), column
        cdef size_t index
        while item != array.end():
            for column in lists:
                column.append(None)
            if not dereference(item).get_object(fields):
                field = fields.begin()
                while field != fields.end():
                    for index in range(names.size()):
                        if named(field.key(), names[index].data(), names[index].size()):
                            column = lists[index]
                            column[len(column) - 1] = as_python(field.value())
                    preincrement(field)
            preincrement(item)

    cdef int add_annotations(self, Array array) except -1 nogil:
        cdef ArrayIterator item = array.begin()
        cdef Object fields
        self.has_annotations = True
        while item != array.end():
            if dereference(item).get_object(fields):
                self.complain(NOT_AN_OBJECT)
            else:
                self.add_annotation(fields)
            self.count += 1
            preincrement(item)
        return 0

    cdef void complain(self, Problem problem) noexcept nogil:
        if self.problem_count == 0:
            self.problem_record, self.problem = self.count, problem
        self.problem_count += 1

    cdef int add_annotation(self, Object fields) except -1 nogil:
        cdef int32_t image = -1, label = -1
        cdef double[4] box = [NAN, NAN, NAN, NAN]
        cdef double score = NAN, area = NAN, annotation_id = NAN, labelled_points = NAN
        cdef double height = NAN, visibility = NAN
        cdef Rotation rotation
        cdef int crowd = 0, ignore = 0, index
        cdef size_t box_length = 0
        cdef bint has_mask = False, has_points = False, has_attributes = False
        cdef Element value, mask, points
        cdef Array array
        cdef Object nested
        cdef ArrayIterator item
        cdef string_view key
        cdef ObjectIterator field = fields.begin()
        rotation.form = 0
        while field != fields.end():
            key, value = field.key(), field.value()
            if named(key, "image_id", 8):
                image = self.image_keys.code(value)
            elif named(key, "category_id", 11):
                label = self.category_keys.code(value)
            elif named(key, "bbox", 4):
                box_length = array.size() if not value.get_array(array) else not value.is_null()
                if box_length == 4:
                    item = array.begin()
                    for index in range(4):
                        box[index] = as_number(dereference(item))
                        preincrement(item)
                else:
                    read_rotation(value, AS_FIVE_NUMBERS, 5, &rotation)
            elif named(key, "score", 5) or (score != score and named(key, "confidence", 10)):
                score, self.has_scores = as_number(value), True
            elif named(key, "segmentation", 12):
                mask, has_mask = value, not is_empty(value)
            elif named(key, "keypoints", 9):
                points, has_points = value, not is_empty(value)
            elif named(key, "attributes", 10) and not value.get_object(nested):
                has_attributes = True
                self.read_attributes(nested, &rotation)
            elif not self.stored_facts:
                self.read_other(key, value, &rotation)
            elif named(key, "area", 4):
                area, self.has_areas = as_number(value), True
            elif named(key, "iscrowd", 7):
                crowd = as_flag(value)
            elif named(key, "id", 2):
                annotation_id = as_number(value)
            elif named(key, "ignore", 6):
                ignore = as_flag(value)
            elif named(key, "num_keypoints", 13):
                labelled_points = as_number(value)
            elif named(key, "height", 6):
                height = as_number(value)
            elif named(key, "vis_ratio", 9):
                visibility = as_number(value)
            else:
                self.read_other(key, value, &rotation)
            preincrement(field)

        self.drawn_crowds += crowd > 0 and has_attributes and has_mask and not mask.get_object(nested)
        cdef bint is_rotated = rotation.form > AS_ROTATION and box_length in (0, 5)
        cdef bint unboxed = box_length == 0 and not is_rotated and (has_mask or has_points)
        if image < 0:
            self.complain(BAD_IMAGE)
        elif label < 0:
            self.complain(BAD_CATEGORY)
        elif box_length != 4 and not unboxed and not is_rotated:
            self.complain(BAD_BOX)
        elif crowd < 0 or ignore < 0:
            self.complain(BAD_FLAG)
        elif self.want_shapes or unboxed:
            if has_mask and not self.add_mask(mask):
                self.complain(BAD_MASK)
            elif has_points and not self.add_keypoints(points, &labelled_points):
                self.complain(BAD_KEYPOINTS)
        self.image.push_back(image)
        self.label.push_back(label)
        for index in range(4):
            self.box.push_back(box[index])
        self.score.push_back(score)
        self.flags.push_back(
            CROWD * (crowd > 0) | IGNORE * (ignore > 0) | UNBOXED * unboxed | NO_KEYPOINTS * (labelled_points == 0)
        )
        if self.stored_facts:
            self.area.push_back(area)
            self.annotation_id.push_back(annotation_id)
        if visibility == visibility:
            self.height_and_visibility.resize(2 * self.count, NAN)
            self.height_and_visibility.push_back(height if height == height else box[3])
            self.height_and_visibility.push_back(visibility)
        if rotation.form and not unboxed:
            self.has_rotations = True
            self.rotations.reserve(8 * self.image.capacity())
            self.pad_rotations()
            self.rotation_form.push_back(rotation.form)
            self.rotations.insert(self.rotations.end(), &rotation.numbers[0], &rotation.numbers[0] + 8)
        return 0

    cdef void read_other(self, string_view key, Element value, Rotation* rotation) noexcept nogil:
        cdef size_t index
        if named(key, "poly", 4):
            read_rotation(value, AS_CORNERS, 8, rotation)
        elif named(key, "obb", 3) or named(key, "rbox", 4):
            read_rotation(value, AS_RADIANS, 5, rotation)
        elif named(key, "rotation", 8) and not rotation.form and fabs(as_number(value)) > 0:
            rotation.form = AS_ROTATION
            for index in range(8):
                rotation.numbers[index] = 0 if index else as_number(value)
        elif named(key, "angle", 5):
            self.angles += as_flag(value) > 0
        elif self.stored_facts and named(key, "difficult", 9):
            self.difficult += as_flag(value) > 0

    cdef void read_attributes(self, Object attributes, Rotation* rotation) noexcept nogil:
        cdef ObjectIterator field = attributes.begin()
        while field != attributes.end():
            self.read_other(field.key(), field.value(), rotation)
            preincrement(field)

    cdef int pad_rotations(self) except -1 nogil:
        self.rotation_form.resize(self.count, 0)
        self.rotations.resize(8 * self.count, 0)
        return 0

    cdef bint add_keypoints(self, Element points, double* labelled) except -1 nogil:
        cdef size_t index = self.keypoints.size() + 2
        self.has_keypoints = True
        self.keypoints_end.resize(self.count, self.keypoints.size())
        if not append_numbers(points, self.keypoints):
            return False
        self.keypoints_end.push_back(self.keypoints.size())
        if self.stored_facts and labelled[0] != labelled[0]:
            labelled[0] = 0
            while index < self.keypoints.size():
                labelled[0] += self.keypoints[index] > 0
                index += 3
        return True

    cdef int pad_masks(self) except -1 nogil:
        """Rows without a mask get their entries only once a later row has one."""
        self.mask_kind.resize(self.count, 0)
        self.mask_size.resize(2 * self.count, 0)
        self.mask_numbers_end.resize(self.count, self.mask_numbers.size())
        self.mask_text_end.resize(self.count, self.mask_text.size())
        return 0

    cdef bint add_mask(self, Element mask) except -1 nogil:
        cdef Array array
        cdef ArrayIterator item
        cdef Object fields
        cdef ObjectIterator field
        cdef string_view text
        cdef vector[double] size
        cdef uint8_t kind = 0
        self.has_masks = True
        self.pad_masks()
        if not mask.get_array(array):
            kind = POLYGONS
            size.resize(2, 0)
            item = array.begin()
            if append_numbers(mask, self.mask_numbers):  # one polygon without its enclosing list
                self.mask_numbers.push_back(NAN)
                item = array.end()
            while item != array.end():
                if not append_numbers(dereference(item), self.mask_numbers):
                    return False
                self.mask_numbers.push_back(NAN)
                preincrement(item)
        elif not mask.get_object(fields):
            field = fields.begin()
            while field != fields.end():
                if named(field.key(), "size", 4):
                    append_numbers(field.value(), size)
                elif named(field.key(), "counts", 6):
                    if not field.value().get_string(text):
                        kind = COMPRESSED
                        self.mask_text.insert(self.mask_text.end(), text.data(), text.data() + text.size())
                    elif append_numbers(field.value(), self.mask_numbers):
                        kind = RUNS
                preincrement(field)
        if kind == 0 or size.size() != 2 or not (0 <= size[0] < 2e9 and 0 <= size[1] < 2e9):
            return False
        self.mask_kind.push_back(kind)
        self.mask_size.push_back(<int32_t>size[0])
        self.mask_size.push_back(<int32_t>size[1])
        self.mask_numbers_end.push_back(self.mask_numbers.size())
        self.mask_text_end.push_back(self.mask_text.size())
        return True

    cdef int pad_shapes(self) except -1 nogil:
        if self.has_masks:
            self.pad_masks()
        if self.has_keypoints:
            self.keypoints_end.resize(self.count, self.keypoints.size())
        if self.has_rotations:
            self.pad_rotations()
        if self.height_and_visibility.size():
            self.height_and_visibility.resize(2 * self.count, NAN)
        return 0

    def append(self, Records later not None, double share):
        """Add the next piece of a results list, which is used up. It is this share of what remains of the file."""
        with nogil:
            if later.problem_count and not self.problem_count:
                self.problem_record, self.problem = self.count + later.problem_record, later.problem
            self.problem_count += later.problem_count
            self.angles += later.angles
            self.has_annotations = True
            self.has_scores |= later.has_scores
            self.has_masks = later.has_masks = self.has_masks or later.has_masks
            self.has_keypoints = later.has_keypoints = self.has_keypoints or later.has_keypoints
            self.has_rotations = later.has_rotations = self.has_rotations or later.has_rotations
            self.pad_shapes()
            later.pad_shapes()
            self.image_keys.adopt(later.image_keys, later.image)
            self.category_keys.adopt(later.category_keys, later.label)
            shift(later.mask_numbers_end, self.mask_numbers.size())
            shift(later.mask_text_end, self.mask_text.size())
            shift(later.keypoints_end, self.keypoints.size())
            extend(self.image, later.image, share)
            extend(self.label, later.label, share)
            extend(self.box, later.box, share)
            extend(self.score, later.score, share)
            extend(self.flags, later.flags, share)
            extend(self.mask_kind, later.mask_kind, share)
            extend(self.mask_size, later.mask_size, share)
            extend(self.mask_numbers, later.mask_numbers, share)
            extend(self.mask_numbers_end, later.mask_numbers_end, share)
            extend(self.mask_text, later.mask_text, share)
            extend(self.mask_text_end, later.mask_text_end, share)
            extend(self.keypoints, later.keypoints, share)
            extend(self.keypoints_end, later.keypoints_end, share)
            extend(self.rotation_form, later.rotation_form, share)
            extend(self.rotations, later.rotations, share)
            self.count += later.count

    def take_columns(self):
        """Hand over every column's memory, by name. Nothing is copied."""
        self.pad_shapes()
        return {
            "image": exported(self.image),
            "label": exported(self.label),
            "box": exported(self.box),
            "score": exported(self.score),
            "area": exported(self.area),
            "annotation_id": exported(self.annotation_id),
            "flags": exported(self.flags),
            "mask_kind": exported(self.mask_kind),
            "mask_size": exported(self.mask_size),
            "mask_numbers": exported(self.mask_numbers),
            "mask_numbers_end": exported(self.mask_numbers_end),
            "mask_text": exported(self.mask_text),
            "mask_text_end": exported(self.mask_text_end),
            "keypoints": exported(self.keypoints),
            "keypoints_end": exported(self.keypoints_end),
            "rotation_form": exported(self.rotation_form),
            "rotations": exported(self.rotations),
            "height_and_visibility": exported(self.height_and_visibility),
        }


@cython.final
cdef class ImageRecords:
    """Records that each have an image's `ID` and its `gtboxes` or `dtboxes`, as columns."""

    cdef readonly Keys image_keys, tag_keys
    cdef readonly bint has_objects, has_detections
    cdef vector[int32_t] image, ends, tag
    cdef vector[double] sizes, numbers  # Each box has five numbers, of which the last is its score or `extra.ignore`.

    def __cinit__(self):
        self.image_keys, self.tag_keys = Keys(), Keys()

    def feed(self, Parser parser not None, const uint8_t[::1] buffer, const int64_t[:, ::1] spans):
        """Take the record, or the list of them, in each span. Returns how many spans were sound and were taken."""
        cdef Element root
        cdef Array array
        cdef ArrayIterator item
        cdef Py_ssize_t done = 0
        cdef int failed = 0
        if spans.shape[0] and spans[spans.shape[0] - 1, 1] + <int64_t>SIMDJSON_PADDING > buffer.shape[0]:
            raise ValueError("the buffer needs padding")
        with nogil:
            while done < spans.shape[0] and not failed:
                failed = parser.parse(&buffer[spans[done, 0]], spans[done, 1] - spans[done, 0], root)
                if not failed and root.get_array(array):
                    failed = -(not self.add_record(root))
                elif not failed:
                    item = array.begin()
                    while item != array.end() and not failed:
                        failed = -(not self.add_record(dereference(item)))
                        preincrement(item)
                done += not failed
        if failed == MEMALLOC:
            raise MemoryError
        return done

    cdef bint add_record(self, Element record) except -1 nogil:
        cdef Object fields
        cdef Array boxes
        cdef ArrayIterator item
        cdef string_view key
        cdef int32_t image = -1
        cdef double width = NAN, height = NAN
        cdef bint has_boxes = False, are_objects = False
        if record.get_object(fields):
            return False
        cdef ObjectIterator field = fields.begin()
        while field != fields.end():
            key = field.key()
            if named(key, "ID", 2):
                image = self.image_keys.code(field.value())
            elif named(key, "width", 5):
                width = as_number(field.value())
            elif named(key, "height", 6):
                height = as_number(field.value())
            elif named(key, "dtboxes", 7) or (named(key, "gtboxes", 7) and not has_boxes):
                has_boxes, are_objects = not field.value().get_array(boxes), named(key, "gtboxes", 7)
            preincrement(field)
        if image < 0 or not has_boxes:
            return False
        item = boxes.begin()
        while item != boxes.end():
            if dereference(item).get_object(fields) or not self.add_box(fields, are_objects):
                return False
            preincrement(item)
        self.has_objects |= are_objects
        self.has_detections |= not are_objects
        self.image.push_back(image)
        self.ends.push_back(<int32_t>(self.tag.size()))
        self.sizes.push_back(width)
        self.sizes.push_back(height)
        return True

    cdef bint add_box(self, Object fields, bint is_object) except -1 nogil:
        cdef Object extra
        cdef ObjectIterator inner, field = fields.begin()
        cdef string_view key
        cdef size_t start = self.numbers.size()
        cdef int32_t tag = -1
        cdef double last = 0 if is_object else NAN
        while field != fields.end():
            key = field.key()
            if named(key, "fbox", 4) if is_object else named(key, "box", 3):
                if not append_numbers(field.value(), self.numbers):
                    return False
            elif named(key, "tag", 3):
                tag = self.tag_keys.code(field.value())
            elif not is_object and named(key, "score", 5):
                last = as_number(field.value())
            elif is_object and named(key, "extra", 5) and not field.value().get_object(extra):
                inner = extra.begin()
                while inner != extra.end():
                    if named(inner.key(), "ignore", 6):
                        last = as_flag(inner.value())
                    preincrement(inner)
            preincrement(field)
        self.numbers.push_back(last)
        self.tag.push_back(tag)
        return self.numbers.size() == start + 5 and last == last and (not is_object or (tag >= 0 and last >= 0))

    def take_columns(self):
        return {
            "image": exported(self.image),
            "ends": exported(self.ends),
            "sizes": exported(self.sizes),
            "tag": exported(self.tag),
            "numbers": exported(self.numbers),
        }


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
