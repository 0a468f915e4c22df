"""Everything but AP that is read off the outcomes, so that the figures agree with each other and with AP."""
