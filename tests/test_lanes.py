"""Vectorised code gives what Python gives."""

import math

import numpy as np
import pytest
from lane_runner import in_lanes
from scipy import special

from fastbandit.compiler import elementary
from fastbandit.errors import PolicyError


def branches(x, y):
    if x < 0:
        z = 1
    elif 0 <= x < y or y > 2:
        z = x * y
        if z > 1 and not x > 2:
            return -z
    else:
        return min(x, y, 0.5)
    return z + max(abs(y), 1) + (x > y)


def collatz(x, y):
    n, steps = int(abs(x) * 10) + 1, 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def early_exits(x, y):
    total = 0
    for i in range(8):
        if i == 1:
            continue
        if x > i:
            total += 0.5
            continue
        for j in range(int(abs(y) * 2)):
            if j * i > 12:
                return -total
            if j > x + 3:
                break
            total += j
        if i == 6 or total > 9:
            break
    return total + 100 * i


def set_in_first_step(x, y):
    for k in range(5):
        value = (x - k) * (y - k)
        if k == 0:
            best = value
        if value >= best:
            best, place = value, k
    return best + place


def bisect(x, y):
    low, high = 0.0, 8.0
    while True:
        middle = (low + high) / 2
        if high - low < 1e-3 * (1 + abs(y)):
            return middle
        low, high = (middle, high) if middle * middle < abs(x) else (low, middle)


def both(x, scale=2.0):
    return x * scale, -x


def helpers(x, y):
    a, b = both(x, scale=y) if x > 0 else both(y)
    return sum(w * a for w in (1, 2, 3)) + b**2 + (x or y) + 2**y + math.floor(x) + round(y) + (round(x) in (1, 2))


def with_arrays(x, y):
    work = np.zeros(3)
    work[int(abs(x)) % 3] = y
    return math.sin(x) + np.tanh(y) + (work.sum() if x > 0 else math.lgamma(1 + abs(y)))


@pytest.mark.parametrize("function", [branches, collatz, early_exits, set_in_first_step, bisect, helpers, with_arrays])
def test_lanes_agree_with_python(function):
    x, y = np.random.default_rng(0).normal(0, 2.5, (2, 2000))
    expected = [function(*pair) for pair in zip(x, y, strict=True)]
    np.testing.assert_allclose(in_lanes(function, x, y, as_users=True), expected, rtol=1e-12, atol=1e-13)


def refuses(x):
    if x > 5:
        raise ValueError("too big")
    return x


def test_only_an_active_lane_can_fail():
    assert list(in_lanes(refuses, [-9, 1, 2], as_users=True)) == [-9, 1, 2]
    with pytest.raises(PolicyError, match=r"test_lanes.py, line \d+: raise ValueError.*too big"):
        in_lanes(refuses, [1, 7], as_users=True)


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["log", "log2", "log10", "log1p", "exp", "expm1"])
def test_elementary_functions_are_accurate_everywhere(name, real):
    rng, info = np.random.default_rng(1), np.finfo(real)
    sizes = np.exp(rng.uniform(math.log(info.smallest_subnormal), math.log(info.max), 20_000))
    ends = [0, 1, -1, math.inf, -math.inf, math.nan]
    x = np.concatenate([sizes, -sizes, rng.uniform(-2, 2, 20_000), rng.uniform(-760, 760, 20_000), ends]).astype(real)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x.astype(float)).astype(real)
    found = in_lanes(getattr(elementary, name), x, real=real)
    np.testing.assert_allclose(found, expected, rtol=4 * info.eps, atol=info.smallest_subnormal)


@pytest.mark.parametrize(
    ("function", "tolerance"),
    [
        (lambda x: special.ndtr(x), 1e-12),
        (lambda x: special.log_ndtr(x), 1e-12),
        (lambda x: special.erf(x), 1e-14),
        (lambda x: special.erfc(x), 1e-12),
        (lambda x: special.ndtri(x), 1e-13),
    ],
)
def test_the_normal_law_is_accurate_far_into_its_tails(function, tolerance):
    rng = np.random.default_rng(2)
    sizes = np.concatenate([np.exp(rng.uniform(-700, 10, 5000)), rng.uniform(0, 1, 5000), rng.uniform(0, 40, 5000)])
    x = np.concatenate([sizes, -sizes, 1 - sizes, [0, 1, 0.5, math.inf, -math.inf, math.nan]])
    np.testing.assert_allclose(in_lanes(function, x, as_users=True), function(x), rtol=tolerance, atol=1e-300)


@pytest.mark.parametrize("function", [lambda x, y: x % y, lambda x, y: x // y, lambda x, y: x**y])
def test_remainders_and_powers_are_numpys_at_every_size_and_sign(function):
    rng = np.random.default_rng(3)
    ends = [0.0, 1.0, -1.0, 0.1, 0.3, 0.5, -0.5, 2.0, -2.0, 3.0, -3.0, 1e300, 1e-300, math.inf, -math.inf, math.nan]
    numbers = np.concatenate([ends, rng.normal(0, 3, 40), np.exp(rng.normal(0, 30, 20)), rng.integers(-40, 40, 20)])
    x, y = (grid.ravel() for grid in np.meshgrid(numbers, numbers))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(in_lanes(function, x, y, as_users=True), function(x, y), rtol=3e-13, atol=1e-307)
