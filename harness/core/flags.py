"""The meanings of the small numbers in a table. The compiled JSON reader shares them."""

# Bits of `Table.flags`.
CROWD = 1
DIFFICULT = 2
IGNORE = 4  # the `ignore` field of COCO-style files
NO_KEYPOINTS = 8
UNBOXED = 16  # the file gives a mask or keypoints and no box

# Values of `Masks.kind`.
NO_MASK, POLYGONS, RUNS, COMPRESSED = range(4)
