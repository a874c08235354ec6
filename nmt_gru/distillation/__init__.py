"""Making training pairs out of plain text, with a teacher model."""
