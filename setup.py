"""setup.cfg has everything. SPACY_LBAG_PREDICTION_ONLY=1 leaves out what only training needs."""

import os
import re
from configparser import ConfigParser

from setuptools import setup

FOR_TRAINING = re.compile(r"(matplotlib|scipy|torch)\b")

if os.environ.get("SPACY_LBAG_PREDICTION_ONLY", "0") in ("", "0"):
    setup()
else:
    (config := ConfigParser()).read("setup.cfg", "utf-8")
    requirements = config["options"]["install_requires"].split()
    setup(install_requires=[each for each in requirements if not FOR_TRAINING.match(each)])
