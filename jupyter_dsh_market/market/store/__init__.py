"""The files that servers and kernels share: the state, caches and leases."""
