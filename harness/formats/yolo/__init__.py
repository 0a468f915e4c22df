"""YOLO datasets, and other text files with a row per box and a file per image."""
