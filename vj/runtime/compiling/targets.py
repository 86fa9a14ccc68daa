"""The processors that kernels are compiled for."""

import hashlib
import platform
from typing import NamedTuple

from vj.errors import Error

_V2 = "+cx16,+popcnt,+sahf,+sse3,+sse4.1,+sse4.2,+ssse3"
_V3 = f"{_V2},+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"
_V4 = f"{_V3},+avx512bw,+avx512cd,+avx512dq,+avx512f,+avx512vl"
# The levels of the x86-64 psABI, and what each has beyond the first.
BASELINES = {"x86-64": "", "x86-64-v2": _V2, "x86-64-v3": _V3, "x86-64-v4": _V4}


class Target(NamedTuple):
    """A kind of processor, in LLVM's words."""

    triple: str
    cpu: str
    features: str  # such as "+avx2,-avx512f"

    @property
    def has(self) -> frozenset[str]:
        return frozenset(feature[1:] for feature in self.features.split(",") if feature.startswith("+"))

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:12]

    def runs_code_for(self, other: Target) -> bool:
        """Only where the other's features are spelled out can its name imply no more."""
        is_spelled_out = "-" in {feature[:1] for feature in other.features.split(",")}
        is_known = is_spelled_out or BASELINES.get(other.cpu) == other.features
        return self == other or (is_known and self.triple == other.triple and other.has <= self.has)


def baseline(name: str, host: Target) -> Target:
    """One of `BASELINES`, for which the host can compile."""
    if not host.triple.startswith("x86_64"):
        raise Error(f"{name} is a kind of x86 processor, and this one is {platform.machine()}")
    target = Target(host.triple, name, BASELINES[name])
    if not host.runs_code_for(target):
        raise Error(f"compiling runs the kernels, and this processor cannot run code for {name}")
    return target
