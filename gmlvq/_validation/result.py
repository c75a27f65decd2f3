Validation=None
