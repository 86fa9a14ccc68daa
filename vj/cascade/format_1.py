"""Format 1, as a translation of its keys into those of format 2. The XML that vj writes has them too, in a comment.

Format 1 has flags where a section has a feature type and a role, and it leaves out the constants that all its models
share. `docs/format.md` lists the keys and the constants.
"""

from dataclasses import asdict
from typing import Any

from vj.cascade import format_2
from vj.cascade.model import HeadStart, Model, SizePrior, Suppression
from vj.cascade.sections import RegressionRanges, Role, Section
from vj.errors import Error
from vj.features.feature_types import FeatureType
from vj.features.gradient_channels import ChannelScales

# What every model of format 1 gets when it is loaded. Users' files depend on these values, so they never change.
SUPPRESSION = Suppression(top_k_iou=0.5, merge_iou=0.35, margin_offset=1.0, covered_share=0.65, rotation_penalty=0.75)
_SIZE_PRIOR = SizePrior(neutral_size=0.15, largest_size=0.25, weight=1.5, peer_range=0.5, peer_weight=2.0)
_CHANNEL_SCALES = ChannelScales(unit=256.0, noise=2.0)
_REGRESSION_RANGES = RegressionRanges(x=0.2, y=0.2, log_scale=0.35, angle=0.6)


def model_keys(model: Model) -> dict[str, Any]:
    """All but the sections, ready for JSON."""
    scoring = model.scoring
    if model.suppression != SUPPRESSION or scoring.size_prior not in (None, _SIZE_PRIOR):
        raise Error("the file has no place for other than the default suppression and size prior")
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
    scoring["size_prior"] = asdict(_SIZE_PRIOR) if _flag("by_size", scoring.pop("by_size", False)) else None
    constants = {"suppression": asdict(SUPPRESSION), "head_start": asdict(HeadStart(smallest=0.0, large=0.0, grey=0.0))}
    return format_2.read_model_keys(sections, keys | constants | {"scoring": scoring})


def section_from_keys(keys: dict[str, Any], array: format_2.ArrayReader) -> Section:
    on_pixels = FeatureType.LBP if array("subsets").size else FeatureType.HAAR
    translated = {
        "window": keys["window"],
        "feature_type": FeatureType.CHANNELS if _flag("channels", keys["channels"]) else on_pixels,
        "role": Role.BOX_REGRESSOR if _flag("steers", keys["steers"]) else Role.CLASSIFIER,
        "cumulative": _flag("carry", keys["carry"]),
        "inherited_share": keys["inherit"],
        "top_k": keys["crowd"],
        "context": keys["view"],
        "contrast_floor": keys["contrast_floor"],
        "channel_scales": _CHANNEL_SCALES._asdict(),
        "regression_ranges": _REGRESSION_RANGES._asdict(),
    }
    return format_2.read_section(translated, array)
