"""Features, the MLP, its training and its file. No clock, threads, SQL or network."""
