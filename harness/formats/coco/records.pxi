# The records of COCO JSON, as columns. This is part of _json.pyx.

from harness.core import flags as meanings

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
