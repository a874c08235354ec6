"""Beam search, and the `Translator` built on it."""
