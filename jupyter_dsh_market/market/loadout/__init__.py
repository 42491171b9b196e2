"""Works out which components are active in a folder."""
