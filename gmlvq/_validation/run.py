validate=None
