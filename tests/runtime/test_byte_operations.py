import re

import llvmlite.binding as llvm
import numpy as np
import pytest
from llvmlite import ir
from numba import njit

from vj.runtime import byte_operations as operations
from vj.runtime.byte_operations import BYTE_LANES, cast_lanes, load_lanes
from vj.runtime.vector_operations import store


def _arithmetic(a, b, gains, out):
    x, y = load_lanes(a, 0), load_lanes(b, 0)
    results = (
        operations.saturating_add(x, y),
        operations.saturating_sub(x, y),
        operations.minimum(x, y),
        operations.average(x, y),
        operations.amplify(x, load_lanes(gains, 0)),
        cast_lanes(cast_lanes(cast_lanes(x, np.float32) / 3, np.int32), np.uint8),
        operations.load_pairs(a, 1)[1],
        operations.load_triples(a, 0)[2],
        operations.load_quadruples(a, 0)[1],
    )
    for row, result in enumerate(results):
        store(out, row * BYTE_LANES, result)


def _look_up(table, indices, out):
    store(out, 0, operations.look_up(table, 3, load_lanes(indices, 0)))


def test_bytes_are_added_averaged_and_amplified_lane_by_lane():
    rng = np.random.default_rng(0)
    run = njit(_arithmetic)
    for _ in range(50):
        a, b = rng.integers(0, 256, (2, 4 * BYTE_LANES), np.uint8)
        gains = (2 ** rng.uniform(0, 16, BYTE_LANES)).astype(np.uint16)
        out = np.zeros((9, BYTE_LANES), np.uint8)
        run(a, b, gains, out)
        x, y = a[:BYTE_LANES].astype(int), b[:BYTE_LANES].astype(int)
        sums = [(x + y).clip(0, 255), (x - y).clip(0), np.minimum(x, y), (x + y + 1) // 2]
        runs = [run[:BYTE_LANES] for run in (a[2::2], a[2::3], a[1::4])]
        assert np.array_equal(out, [*sums, np.minimum(x * gains // 256, 127), x // 3, *runs])


@pytest.mark.parametrize("hidden", [[], ["+avx512bw"], ["+avx512bw", "+avx2"], ["+avx512bw", "+avx2", "+ssse3"]])
def test_every_instruction_that_this_processor_has_looks_up_the_same_bytes(monkeypatch, hidden):
    features = [feature for feature in operations.TARGET_FEATURES.split(",") if feature not in hidden]
    monkeypatch.setattr(operations, "TARGET_FEATURES", ",".join(features))
    rng = np.random.default_rng(0)
    table = rng.integers(-128, 128, 19, np.int8)
    indices = rng.permutation(BYTE_LANES).astype(np.uint8) % 16
    indices[5] = operations.NO_ENTRY
    out = np.ones(BYTE_LANES, np.int8)
    njit(_look_up)(table, indices, out)
    assert (out == np.where(indices < 16, table[3 + indices % 16], 0)).all()


def test_on_64_bit_arm_a_lookup_is_neons_own_instruction(monkeypatch):
    """Numba would compile it for this processor, so the emitter writes into a module of its own."""
    monkeypatch.setattr(operations, "TARGET_TRIPLE", "aarch64-linux-gnu")
    monkeypatch.setattr(operations, "BYTE_LANES", 32)
    table, indices = (ir.VectorType(ir.IntType(8), count) for count in (16, 32))
    module = ir.Module()
    module.triple = operations.TARGET_TRIPLE
    function = ir.Function(module, ir.FunctionType(indices, [table, indices]), "look_up")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(operations.emit_lookup(builder, *function.args))
    llvm.initialize_all_targets(), llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(module.triple).create_target_machine()
    assert len(re.findall(r"\btbl\s", machine.emit_assembly(llvm.parse_assembly(str(module))))) == 2


def _look_up_wide(table, indices, out):
    store(out, 0, operations.look_up_wide(table, 3, load_lanes(indices, 0)))


def _load_narrow(values, out):
    store(out, 0, operations.load_narrow(values, 5))


def test_a_wide_lookup_reaches_every_entry_of_its_table():
    rng = np.random.default_rng(0)
    table = rng.integers(-128, 128, 3 + operations.WIDE_TABLE_SIZE, np.int8)
    indices = rng.permutation(BYTE_LANES).astype(np.uint8) % operations.WIDE_TABLE_SIZE
    out = np.zeros(BYTE_LANES, np.int8)
    njit(_look_up_wide)(table, indices, out)
    assert (out == table[3 + indices]).all()


def test_a_narrow_load_repeats_its_bytes():
    values = np.arange(5 + operations.NARROW_LANES, dtype=np.uint8)
    out = np.zeros(BYTE_LANES, np.uint8)
    njit(_load_narrow)(values, out)
    assert (out == np.resize(values[5:], BYTE_LANES)).all()
