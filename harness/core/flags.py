"""The meanings of the small numbers in a table. The compiled JSON reader shares them."""

# Bits of `Table.flags`.
CROWD = 1
DIFFICULT = 2
IGNORE = 4  # the `ignore` field of COCO-style files
NO_KEYPOINTS = 8
UNBOXED = 16  # the file gives a mask or keypoints and no box
OUTLINED = 32  # the reader made the box, around a polygon or a rotated box

# Values of `Masks.kind`.
NO_MASK, POLYGONS, RUNS, COMPRESSED = range(4)

# The forms of a rotated box in JSON. Of two in one record, the later is read.
NOT_ROTATED, AS_ROTATION, AS_FIVE_NUMBERS, AS_RADIANS, AS_CORNERS = range(5)
