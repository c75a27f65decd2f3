"""A list of features, with a bound on its false entries. The chapter on which features matter derives it."""
