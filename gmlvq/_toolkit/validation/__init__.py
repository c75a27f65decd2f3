"""Cross-validation of a model and of its interpretation."""
