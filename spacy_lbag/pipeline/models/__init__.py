"""The Thinc models inside the components, and the architectures that configs name.

A prediction goes from a component to a runner in four steps. For the parser:

1. ``HeadPipe.predict`` passes a ``HeadInput`` to its model: the Docs' words, and a *query*, which
is a function that says what to work out for one batch.
2. The model's forward pass, in ``heads.py``, gets the encoder's states and groups the sentences
into padded batches.
3. The model's shim, in ``shim.py``, builds a ``runtime.parser.ParserRunner`` from the stored
arrays. ``build_parser`` in ``heads.py`` names that class.
4. The query calls the runner on each batch, and ``Parser.write`` puts the results on the Docs.

In training and on a GPU, ``torch_path.py`` runs the PyTorch module in place of the runner.
"""
