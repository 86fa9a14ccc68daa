"""How format 2 stores a model: the keys of `model.json`, and each section's arrays. `docs/format.md` lists them."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, cast

import numpy as np

from vj.boosting.ferns.ferns import Ferns
from vj.boosting.trees import Trees
from vj.cascade.landmarks import LandmarkModel, LandmarkStep
from vj.cascade.model import HeadStart, Model, Scoring, Search, SizePrior, Suppression
from vj.cascade.sections import FernSection, RegressionRanges, Role, Section, TreeSection
from vj.errors import Error
from vj.features.cells.channels import Normalisation
from vj.features.feature_types import FeatureType
from vj.features.gradient_channels import ChannelScales
from vj.features.rectangles import Features

ArrayReader = Callable[[str], np.ndarray]  # gives one of a section's arrays by its name


def _section_keys(section: Section) -> dict[str, Any]:
    keys = {
        "window": section.window,
        "feature_type": section.feature_type,
        "role": section.role,
        "cumulative": section.cumulative,
        "inherited_share": section.inherited_share,
        "top_k": section.top_k,
        "regression_ranges": section.regression_ranges._asdict(),
    }
    if isinstance(section, FernSection):
        return keys | {
            "object_size": section.object_size,
            "vote_step": section.vote_step,
            "normalisation": section.normalisation._asdict(),
        }
    trees = cast(TreeSection, section)
    return keys | {
        "context": trees.context,
        "contrast_floor": trees.contrast_floor,
        "channel_scales": trees.channel_scales._asdict(),
    }


def _landmark_keys(landmarks: LandmarkModel) -> dict[str, Any]:
    return {
        "names": landmarks.names,
        "mirror_order": landmarks.mirror_order,
        "section": _section_keys(landmarks.section),
        "spans": [step.span for step in landmarks.steps],
    }


def header_of(model: Model) -> dict[str, Any]:
    """Ready for JSON."""
    return {
        "sections": [_section_keys(section) for section in model.sections],
        "search": asdict(model.search),
        "scoring": asdict(model.scoring),
        "suppression": asdict(model.suppression),
        "head_start": asdict(model.head_start),
        "classes": model.classes,
        "true_colour": model.true_colour,
        "recipe": model.recipe,
        "figures": model.figures,
    } | ({"landmarks": _landmark_keys(model.landmarks)} if model.landmarks else {})


def _tree_arrays(section: TreeSection) -> dict[str, np.ndarray]:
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
    }


def section_arrays(section: Section) -> dict[str, np.ndarray]:
    own = section.ferns._asdict() if isinstance(section, FernSection) else _tree_arrays(cast(TreeSection, section))
    return own | {"stage_sizes": section.stage_sizes, "stage_thresholds": section.stage_thresholds}


def landmark_arrays(landmarks: LandmarkModel) -> dict[str, np.ndarray]:
    arrays = section_arrays(landmarks.section) | {"mean_shape": landmarks.mean_shape}
    for index, step in enumerate(landmarks.steps):
        arrays |= {f"{index}/anchors": step.anchors, f"{index}/moves": step.moves}
    return arrays


def read_section(keys: dict[str, Any], array: ArrayReader) -> Section:
    width, height = keys["window"]
    shared: dict[str, Any] = {
        "role": Role(keys["role"]),
        "stage_sizes": array("stage_sizes"),
        "stage_thresholds": array("stage_thresholds"),
        "cumulative": keys["cumulative"],
        "regression_ranges": RegressionRanges(**keys["regression_ranges"]),
        "inherited_share": keys["inherited_share"],
        "top_k": keys["top_k"],
    }
    feature_type = FeatureType(keys["feature_type"])
    if feature_type == FeatureType.CELLS:
        across, down = keys["object_size"]
        ferns = Ferns(*map(array, Ferns._fields))
        normalisation = Normalisation(**keys["normalisation"])
        return FernSection((width, height), (across, down), ferns, keys["vote_step"], normalisation, **shared)
    thresholds = array("thresholds")
    subsets = array("subsets")
    is_lbp = feature_type == FeatureType.LBP
    if subsets.dtype != np.int32 or subsets.shape != (len(thresholds), 8 if is_lbp else 0):
        raise Error("the subsets have the wrong type or shape")
    return TreeSection(
        (width, height),
        feature_type,
        Features(array("rects"), array("planes")),
        Trees.binary(thresholds, array("children"), array("votes"), array("tree_sizes")),
        subsets if is_lbp else np.zeros((0, 8), np.int32),
        contrast_floor=keys["contrast_floor"],
        channel_scales=ChannelScales(**keys["channel_scales"]),
        context=keys["context"],
        **shared,
    )


def read_landmarks(keys: dict[str, Any], array: ArrayReader) -> LandmarkModel:
    section = cast(FernSection, read_section(keys["section"], array))
    steps = (
        LandmarkStep(span, array(f"{index}/anchors"), array(f"{index}/moves"))
        for index, span in enumerate(keys["spans"])
    )
    return LandmarkModel(tuple(keys["names"]), tuple(keys["mirror_order"]), array("mean_shape"), section, tuple(steps))


def read_model_keys(sections: tuple[Section, ...], header: dict[str, Any]) -> Model:
    scoring = {**header["scoring"]}
    prior = scoring.pop("size_prior")
    return Model(
        sections,
        Search(**header["search"]),
        Scoring(**scoring, size_prior=None if prior is None else SizePrior(**prior)),
        Suppression(**header["suppression"]),
        HeadStart(**header["head_start"]),
        header["recipe"],
        header["figures"],
        classes=tuple(header.get("classes", ())),
        true_colour=header.get("true_colour", False),
    )
