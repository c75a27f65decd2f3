"""The scikit-learn estimators, and the stages of a fit: inputs, columns, coordinates, start, unique form, calibration."""
