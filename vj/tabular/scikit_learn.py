"""scikit-learn, which only this layer needs, and which an extra installs."""

import importlib
from typing import Any

from vj.errors import optional

sklearn: Any = optional("sklearn", "AdaBoost", "boost")
importlib.import_module("sklearn.utils.multiclass")  # only the top level is imported on first use
