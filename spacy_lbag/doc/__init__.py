"""Between spaCy's Docs, whose units are tokens, and our sentences of syntactic words."""
