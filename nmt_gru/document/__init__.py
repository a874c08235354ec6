"""From text as people write it to sentences that a model can translate, and back. No torch."""
