"""Saving and loading models: one zip archive of JSON and NumPy arrays, with no pickle in it."""
