# The records of CrowdHuman's odgt, as columns. This is part of ../coco/_json.pyx.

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
