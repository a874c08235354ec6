"""Pictures of what a model does, for students of the paper."""
