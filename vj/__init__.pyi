# The public names. Type checkers read this file, and so does `lazy_loader` when the package is imported.
from . import data as data
from . import reference as reference
from .cascade.cascade import Cascade as Cascade
from .cascade.cascade import load as load
from .detection.detections import Detections as Detections
from .detection.detector import Detector as Detector
from .detection.detector import detect as detect
from .errors import Error as Error
from .features.haar import haar_features as haar_features
from .features.haar import haar_pool as haar_pool
from .features.integral_images import integral_image as integral_image
from .files.images.reading import read_image as read_image
from .opencv.cascade_classifier import CASCADE_DO_CANNY_PRUNING as CASCADE_DO_CANNY_PRUNING
from .opencv.cascade_classifier import CASCADE_DO_ROUGH_SEARCH as CASCADE_DO_ROUGH_SEARCH
from .opencv.cascade_classifier import CASCADE_FIND_BIGGEST_OBJECT as CASCADE_FIND_BIGGEST_OBJECT
from .opencv.cascade_classifier import CASCADE_SCALE_IMAGE as CASCADE_SCALE_IMAGE
from .opencv.cascade_classifier import CascadeClassifier as CascadeClassifier
from .opencv.group_rectangles import groupRectangles as groupRectangles
from .rendering.hiding import hide as hide
from .reports.evaluate import evaluate as evaluate
from .tabular.estimator import AdaBoost as AdaBoost
from .tracking.tracker import track as track
from .training.train import train as train

__version__: str
