"""AdaBoost over decision trees on binned values. It knows nothing of images. Start reading at `adaboost.py`."""
