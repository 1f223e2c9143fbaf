"""CoNLL-U, CoNLL NER and raw text: reading, checking and writing."""
