"""What the oracle promises about memory, and what it leaves open."""

import numpy as np
import pytest

from tests.fuzz.memory import Buffer, homes_of, lend, to_buffer
from tests.fuzz.validity import MisuseError


@pytest.fixture
def buffer():
    return Buffer.holding(np.array([1, 2]), on_heap=True)


def test_a_tensor_keeps_its_contents_through_a_write_and_a_free(buffer):
    tensor = buffer.to_tensor(restrict=False, writable=False)
    buffer.write(9)
    buffer.free()
    assert tensor.tolist() == [1, 2]


@pytest.mark.parametrize("writable", [False, True])
def test_only_a_writable_tensor_makes_its_memory_undefined(buffer, writable):
    with lend(homes_of(buffer.to_tensor(restrict=True, writable=writable))):
        pass
    assert np.isnan(buffer.read()).tolist() == [writable] * 2


def test_the_buffer_of_a_tensor_of_a_memref_is_undefined_once_the_memref_is_written(buffer):
    twin = to_buffer(buffer.to_tensor(restrict=False, writable=False), read_only=True)
    assert twin.read().tolist() == [1, 2]
    buffer.write(9)
    assert np.isnan(twin.read()).all()


@pytest.mark.parametrize("first", [False, True])
def test_restrict_forbids_another_to_tensor_of_any_view(buffer, first):
    buffer.view(slice(1)).to_tensor(restrict=first, writable=False)
    with pytest.raises(MisuseError, match="restrict"):
        buffer.to_tensor(restrict=not first, writable=False)


def test_freed_memory_cannot_be_read(buffer):
    buffer.free()
    with pytest.raises(MisuseError, match="use after free"):
        buffer.read()
