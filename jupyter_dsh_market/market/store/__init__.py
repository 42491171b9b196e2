"""Reads and writes what servers and kernels share: the state, the lock file and leases."""
