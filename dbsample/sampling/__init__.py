"""Runs a method on a snapshot."""
