"""Works out which packages and programs a skill needs, from its files and without running them."""
