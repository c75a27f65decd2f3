"""Runs the chapters with no reader there, and keeps what they store current."""
