"""One module or package for each command, as a plain function that ``cli/`` calls.

The other modules here hold what several jobs share, such as loading a pipeline and predicting.
"""
