import re

import llvmlite.binding as llvm
import numpy as np
import pytest
from numba import njit, typeof

from vj.runtime import shuffle_operations as shuffles
from vj.runtime import vector_operations as vectors
from vj.runtime.vector_operations import LANES


@njit
def _arithmetic(a, b, out):
    x, y = vectors.load(a, 1), vectors.load(b, 0)
    vectors.store(out, 0, vectors.where(x > y, x * 3 - y, (y >> 2) | 1))
    vectors.store(out, LANES, shuffles.prefix_sum(x) + shuffles.broadcast_last(y))
    vectors.store(out, 2 * LANES, vectors.to_ints(vectors.sqrt(vectors.to_floats(y)) * 10))
    return vectors.mask_to_bits(x > y)


def test_operators_work_lane_by_lane():
    rng = np.random.default_rng(0)
    a = rng.integers(-300, 300, LANES + 1).astype(np.int32)
    b = rng.integers(0, 256, LANES).astype(np.uint8)
    out = np.zeros((3, LANES), np.int32)
    mask = _arithmetic(a, b, out)
    x = a[1:]
    y = b.astype(np.int32)
    assert mask == ((x > y) << np.arange(LANES)).sum()
    assert out[0].tolist() == np.where(x > y, x * 3 - y, (y >> 2) | 1).tolist()
    assert out[1].tolist() == (np.cumsum(x) + y[-1]).tolist()
    assert out[2].tolist() == (np.sqrt(y.astype(np.float32)) * 10).astype(int).tolist()


@njit
def _move(source, starts, out):
    shuffles.transpose(source, starts, 0, 2, out, 0, LANES)
    vectors.store(out, LANES * LANES, shuffles.gather(source, starts, 0))


def test_transpose_and_gather_take_words_from_the_listed_places():
    source = np.arange(1000, dtype=np.int32)
    out = np.zeros((LANES + 1, LANES), np.int32)
    starts = np.random.default_rng(0).integers(0, 900, LANES).astype(np.int32)
    _move(source, starts, out)
    assert (out[:LANES] == starts + 2 + np.arange(LANES)[:, None]).all()
    assert (out[LANES] == starts).all()


def test_bounds_checks_cover_the_last_lane():
    read = njit(boundscheck=True)(lambda array, index: vectors.mask_to_bits(vectors.load(array, index) > 0))
    assert read(np.ones(LANES + 1, np.int32), 1) == 2**LANES - 1
    with pytest.raises(IndexError):
        read(np.ones(LANES + 1, np.int32), 2)


def test_aligned_arrays_start_on_a_cache_line():
    assert all(vectors.aligned((3, size), np.int32).ctypes.data % 64 == 0 for size in range(1, 20))


@njit
def _on_halves(pixels, picks, others, out):
    pairs = shuffles.pick_pairs(pixels, 3, picks, 0)
    vectors.store(out, 0, vectors.halves_saturating_sub(pairs, vectors.load(others, 0)))
    vectors.store(out, LANES, vectors.halves_min(pairs, vectors.load(others, 0)))
    return vectors.mask_to_bits(vectors.bits_to_mask(0b1101))


def test_halves_are_picked_and_compared_one_by_one():
    rng = np.random.default_rng(0)
    out = np.zeros((2, 2 * LANES), np.uint16)
    pixels = rng.integers(0, 256, 99, np.uint8)
    picks = rng.integers(0, 2 * LANES, 2 * LANES, np.uint8)
    others = rng.integers(0, 256, 2 * LANES, np.uint16)
    picked = pixels[3 + picks].astype(int)
    assert _on_halves(pixels, picks, others.view(np.int32), out.view(np.int32)) == 0b1101
    assert out.tolist() == [np.maximum(picked - others, 0).tolist(), np.minimum(picked, others).tolist()]


def test_the_vector_operations_compile_for_64_bit_arm():
    @njit
    def others(floats, ints, counter):
        vectors.prefetch(ints, vectors.lowest_bit(vectors.fetch_and_increment(counter)))
        wide = vectors.to_doubles(vectors.load_as(ints, 0, np.uint16)) / vectors.to_doubles(vectors.full(2))
        vectors.store(floats, 0, vectors.to_floats(vectors.sqrt(wide)))
        return vectors.first_lane(vectors.load(floats, 0))

    ints, bytes_, floats = (typeof(np.zeros(1, dtype)) for dtype in (np.int32, np.uint8, np.float32))
    llvm.initialize_all_targets(), llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("aarch64-linux-gnu").create_target_machine()
    for function, signature in [
        (_arithmetic, (ints, bytes_, ints)),
        (_move, (ints, ints, ints)),
        (_on_halves, (bytes_, bytes_, ints, ints)),
        (others, (floats, ints, typeof(np.zeros(1, int)))),
    ]:
        compiled = njit(signature, _nrt=False)(function.py_func)  # as kernels are
        module = llvm.parse_assembly(compiled.inspect_llvm(signature))
        module.triple = machine.triple
        module.data_layout = str(machine.target_data)
        assert re.search(r"v\d+\.(4s|8h|2d)", machine.emit_assembly(module))


@njit
def _on_shorts(source, starts, out, wide):
    shuffles.transpose(source, starts, 0, 3, out, 0, vectors.SHORT_LANES)
    widened = shuffles.widen(vectors.load_register(source, 1))
    vectors.store(wide, 0, shuffles.natural_order(widened))
    vectors.store(wide, vectors.SHORT_LANES, shuffles.widened_order(vectors.load_like(wide, 0, widened)) - widened)


def test_16_bit_lanes_are_transposed_and_widened():
    rng = np.random.default_rng(0)
    source = rng.integers(-(2**15), 2**15, 500).astype(np.int16)
    starts = rng.integers(0, 480, vectors.SHORT_LANES).astype(np.int32)
    out = np.zeros((shuffles.SHORT_RUN, vectors.SHORT_LANES), np.int16)
    wide = np.ones((2, vectors.SHORT_LANES), np.int32)
    _on_shorts(source, starts, out, wide)
    assert (out == source[starts + 3 + np.arange(shuffles.SHORT_RUN)[:, None]]).all()
    assert (wide[0] == source[1 : 1 + vectors.SHORT_LANES].astype(int) * 65536).all()
    assert not wide[1].any()
