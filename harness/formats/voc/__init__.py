"""Pascal VOC: XML, and the devkit's result files."""
