"""Cells and their scans, the encoder, the decoders and the model folder."""
