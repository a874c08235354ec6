"""The training loop and what surrounds it: loss, optimiser, ranks, saved state."""
