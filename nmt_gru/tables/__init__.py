"""Pairs of texts out of tables and translation memories, for corpora and glossaries alike."""
