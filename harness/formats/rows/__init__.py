"""The scanner that the text formats share."""
