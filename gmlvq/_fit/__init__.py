"""The stages of a fit, as plain functions over frozen values."""
