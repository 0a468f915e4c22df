"""Running a plan. The commands and the Python API all go through here."""
