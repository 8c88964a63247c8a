"""R's default random stream (Mersenne Twister), so that `seed=7` is `set.seed(7)`."""

import numpy as np
from numpy.typing import NDArray

from native.compiler.jit import bare_kernel, inline_kernel, kernel
from native.numerics.arrays import Floats
from native.numerics.settings import require_whole

type Stream = NDArray[np.uint32]  # the 624 words of state, then the position among them

DEFAULT_SEED = 1
_WORDS = 624
_LAG = 397
_WORD_TO_UNIT = 2.3283064365386963e-10
# R never returns 0: a zero word becomes half of 1 / (2**32 - 1).
_SMALLEST_UNIFORM = 0.5 * 2.328306437080797e-10


def seeded_stream(seed: int) -> Stream:
    """The generator as `set.seed(seed)` leaves it."""
    return _initial_state(require_whole("seed", seed, -(2**31) + 1, 2**31 - 1) % 2**32)


def uniforms(stream: Stream, count: int) -> Floats:
    """`runif(count)`."""
    values = np.empty(count)
    fill_uniforms(stream, values)
    return values


@bare_kernel
def next_uniform(stream: Stream) -> float:
    if stream[_WORDS] == _WORDS:
        _twist(stream)
    word = stream[stream[_WORDS]]
    stream[_WORDS] += 1
    return _to_uniform(word)


@bare_kernel
def fill_uniforms(stream: Stream, values: Floats) -> None:
    filled = 0
    while filled < len(values):
        if stream[_WORDS] == _WORDS:
            _twist(stream)
        position = int(np.int64(stream[_WORDS]))
        count = min(_WORDS - position, len(values) - filled)
        words, target = stream[position : position + count], values[filled : filled + count]
        for i in range(len(words)):
            target[i] = _to_uniform(words[i])
        stream[_WORDS] = position + count
        filled += count


@kernel
def _initial_state(seed: int) -> Stream:
    stream = np.empty(_WORDS + 1, dtype=np.uint32)
    for step in range(-51, _WORDS):
        seed = (69069 * seed + 1) & 0xFFFFFFFF
        if step >= 0:
            stream[step] = seed
    stream[_WORDS] = _WORDS
    return stream


@bare_kernel
def _twist(stream: Stream) -> None:
    # Three loops instead of indices modulo 624, so that the first two vectorise.
    for i in range(_WORDS - _LAG):
        stream[i] = stream[i + _LAG] ^ _mix(stream[i], stream[i + 1])
    for i in range(_LAG - 1):
        at = i + _WORDS - _LAG
        stream[at] = stream[i] ^ _mix(stream[at], stream[at + 1])
    stream[_WORDS - 1] = stream[_LAG - 1] ^ _mix(stream[_WORDS - 1], stream[0])
    stream[_WORDS] = 0


@inline_kernel
def _mix(upper: np.uint32, lower: np.uint32) -> np.uint32:
    joined = np.uint32((upper & 0x80000000) | (lower & 0x7FFFFFFF))
    return np.uint32((joined >> 1) ^ ((joined & 1) * 0x9908B0DF))


@inline_kernel
def _to_uniform(word: np.uint32) -> float:
    word = np.uint32(word ^ (word >> 11))
    word = np.uint32(word ^ ((word << 7) & 0x9D2C5680))
    word = np.uint32(word ^ ((word << 15) & 0xEFC60000))
    word = np.uint32(word ^ (word >> 18))
    return max(float(word) * _WORD_TO_UNIT, _SMALLEST_UNIFORM)
