"""Designs that run many fits, as pure tasks."""
