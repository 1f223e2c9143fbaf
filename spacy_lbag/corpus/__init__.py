"""Users' files, with a module for each format, and the sentences that are read from them."""
