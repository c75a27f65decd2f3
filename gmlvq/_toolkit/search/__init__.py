"""GMLVQCV: its candidates, their trials on held-out rows, and the choice among them."""
