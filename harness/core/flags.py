"""The meanings of the numbers in a table, and the kinds of picture. They are needed before NumPy is loaded."""

# Bits of `Table.flags`.
CROWD = 1
DIFFICULT = 2
IGNORE = 4  # the `ignore` field of COCO-style files
NO_KEYPOINTS = 8
UNBOXED = 16  # the file gives a mask or keypoints and no box

# Values of `Masks.kind`.
NO_MASK, POLYGONS, RUNS, COMPRESSED = range(4)

PICTURE_SUFFIXES = frozenset("avif bmp dng gif heic heif jfif jp2 jpeg jpg mpo pgm png ppm tif tiff webp".split())
