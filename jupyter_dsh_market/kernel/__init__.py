"""Everything that runs inside IPython: the magics, the public session, output and widgets."""
