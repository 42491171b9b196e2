"""Finds which needs of skills this Python environment lacks, and installs them on request."""
