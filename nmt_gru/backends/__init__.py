"""What the search drives: a model behind NumPy arrays."""
