"""The scikit-learn estimators, and the stages of a fit from its inputs to its unique form and probabilities."""
