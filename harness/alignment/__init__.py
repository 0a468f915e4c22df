"""Put predictions on the ground truth's images and classes, and notice when they don't fit."""
