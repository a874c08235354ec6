"""One module for each kind of file. Each says which text is prose, and keeps all the rest."""
