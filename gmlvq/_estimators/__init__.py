"""scikit-learn's interface to the core, in base.py and models.py. Each further capability has a file of its own."""
