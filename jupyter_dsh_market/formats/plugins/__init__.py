"""Reads marketplaces and plugin manifests, in every dialect."""
