"""The market: it fetches, installs, locks and trusts plugins, and builds the loadout from them.

`api.Market` is the entry point, and its `base` opens the store. Each folder imports only those
that follow it here:

- `loadout` works out which components are active.
- `installs` installs, updates, configures and removes plugins.
- `lock` writes and restores a project's `dsh.lock`.
- `catalog` reads, lists and searches what sources offer.
- `needs` finds the packages that skills lack.
- `fetch` downloads files, and `trust` says what a plugin would run.
- `store` holds the state that every process shares.
"""
