"""DATA -> clean pairs -> token store on disk -> batches."""
