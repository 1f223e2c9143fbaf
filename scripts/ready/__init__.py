"""The steps of the workflow ``ready``, which makes one fast pipeline for several languages."""
