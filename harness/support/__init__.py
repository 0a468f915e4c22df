"""Plumbing that knows nothing of object detection."""
