"""The programs that are timed. Each imports only the library under test, and ends its output with a line of JSON."""
