"""How format 1 stores a model's settings: the keys of `model.json`, and of the comment in the XML that vj writes.

Format 1 has flags where a section has a feature type and a role, and it leaves out the constants that all its models
share. `docs/format.md` lists the keys and the constants.
"""

from dataclasses import asdict
from typing import Any

import numpy as np

from vj.boosting.trees import Trees
from vj.cascade.model import Model, Scoring, Search, SizePrior, Suppression
from vj.cascade.sections import RegressionRanges, Role, Section
from vj.errors import Error
from vj.features.feature_types import FeatureType
from vj.features.gradient_channels import ChannelScales
from vj.features.rectangles import Features

# What every model of format 1 gets when it is loaded. Users' files depend on these values, so they never change.
SUPPRESSION = Suppression(top_k_iou=0.5, merge_iou=0.35, margin_offset=1.0, covered_share=0.65, rotation_penalty=0.75)
_SIZE_PRIOR = SizePrior(neutral_size=0.15, largest_size=0.25, weight=1.5, peer_range=0.5, peer_weight=2.0)
_CHANNEL_SCALES = ChannelScales(unit=256.0, noise=2.0)
_REGRESSION_RANGES = RegressionRanges(x=0.2, y=0.2, log_scale=0.35, angle=0.6)

ARRAY_NAMES = [
    "rects", "planes", "thresholds", "subsets", "children", "votes", "tree_sizes", "stage_sizes", "stage_thresholds"
]  # fmt: skip


def _check_constants(model: Model) -> None:
    """Refuse to save what would load as another model."""
    storable = (
        model.suppression == SUPPRESSION
        and model.scoring.size_prior in (None, _SIZE_PRIOR)
        and all(section.channel_scales == _CHANNEL_SCALES for section in model.sections)
        and all(section.regression_ranges == _REGRESSION_RANGES for section in model.sections)
    )
    if not storable:
        raise Error("the file has no place for other than the default suppression, size prior, scales and ranges")


def model_keys(model: Model) -> dict[str, Any]:
    """All but the sections, ready for JSON."""
    _check_constants(model)
    scoring = model.scoring
    return {
        "search": asdict(model.search),
        "scoring": {
            "midpoint": scoring.midpoint,
            "slope": scoring.slope,
            "threshold": scoring.threshold,
            "by_size": scoring.size_prior is not None,
        },
        "recipe": model.recipe,
        "figures": model.figures,
    }


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise Error(f"{name} must be true or false, not {value!r}")
    return value


def model_from_keys(sections: tuple[Section, ...], keys: dict[str, Any]) -> Model:
    scoring = {**keys["scoring"]}
    size_prior = _SIZE_PRIOR if _flag("by_size", scoring.pop("by_size", False)) else None
    return Model(
        sections,
        Search(**keys["search"]),
        Scoring(**scoring, size_prior=size_prior),
        SUPPRESSION,
        keys["recipe"],
        keys["figures"],
    )


def section_keys(section: Section) -> dict[str, Any]:
    return {
        "window": section.window,
        "carry": section.cumulative,
        "contrast_floor": section.contrast_floor,
        "channels": section.feature_type == FeatureType.CHANNELS,
        "view": section.context,
        "inherit": section.inherited_share,
        "steers": section.role == Role.BOX_REGRESSOR,
        "crowd": section.top_k,
    }


def section_arrays(section: Section) -> dict[str, np.ndarray]:
    """Each node is stored with its own feature and its own votes."""
    trees = section.trees
    features = section.node_features
    is_lbp = section.feature_type == FeatureType.LBP
    return {
        "rects": features.rects,
        "planes": features.planes,
        "thresholds": trees.thresholds,
        "subsets": section.subsets if is_lbp else np.zeros((len(trees.thresholds), 0), np.int32),
        "children": trees.children,
        "votes": trees.votes[trees.leaves, 0],
        "tree_sizes": trees.sizes,
        "stage_sizes": section.stage_sizes,
        "stage_thresholds": section.stage_thresholds,
    }


def section_from_keys(keys: dict[str, Any], arrays: dict[str, np.ndarray]) -> Section:
    subsets = arrays["subsets"]
    nodes = len(arrays["thresholds"])
    if subsets.dtype != np.int32 or subsets.shape not in ((nodes, 0), (nodes, 8)):
        raise Error("the subsets have the wrong type or shape")
    is_lbp = subsets.shape[1] > 0
    if _flag("channels", keys["channels"]):
        if is_lbp:
            raise Error("a section has both gradient channels and local binary patterns")
        feature_type = FeatureType.CHANNELS
    else:
        feature_type = FeatureType.LBP if is_lbp else FeatureType.HAAR
    width, height = keys["window"]
    return Section(
        (width, height),
        feature_type,
        Role.BOX_REGRESSOR if _flag("steers", keys["steers"]) else Role.CLASSIFIER,
        Features(arrays["rects"], arrays["planes"]),
        Trees.binary(arrays["thresholds"], arrays["children"], arrays["votes"], arrays["tree_sizes"]),
        subsets if is_lbp else np.zeros((0, 8), np.int32),
        arrays["stage_sizes"],
        arrays["stage_thresholds"],
        cumulative=_flag("carry", keys["carry"]),
        contrast_floor=keys["contrast_floor"],
        channel_scales=_CHANNEL_SCALES,
        regression_ranges=_REGRESSION_RANGES,
        context=keys["view"],
        inherited_share=keys["inherit"],
        top_k=keys["crowd"],
    )
