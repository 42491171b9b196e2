"""Draws a turn in a cell's output."""
