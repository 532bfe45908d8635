"""A program written against any release keeps working. surface.txt only ever gains lines."""

from pathlib import Path

from tests.formats.surface import surface

RELEASED = set(Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines())


def test_every_released_name_parameter_flag_key_and_field_is_kept():
    assert {line for line in RELEASED - surface() if " needs " not in line} == set()


def test_no_released_function_needs_a_new_argument():
    needs = [line.partition(" needs ") for line in surface() - RELEASED]
    assert [(name, new) for name, _, new in needs if new and name in RELEASED] == []
