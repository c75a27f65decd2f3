"""Long runs. Start one from the folder `book`, as `python -m experiments.optimisers`."""
