"""Overlap of boxes, masks and keypoints: the few detection-object pairs that reach a floor."""
