"""The steps of `draw_demo.py`."""
