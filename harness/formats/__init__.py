"""Files to table. `sources.load` tells the format from the content; a reader knows nothing of protocols."""
