import numpy as np
import pytest

from native import SettingError
from native.rstream.twister import next_uniform, seeded_stream, uniforms


def test_seed_7_gives_the_uniforms_of_r():
    expected = [0.988909297855571, 0.397745453286916, 0.115697778761387]
    np.testing.assert_allclose(uniforms(seeded_stream(7), 3), expected, rtol=1e-14)


def test_blocks_and_single_draws_follow_numpys_twister():
    stream = seeded_stream(-5)
    twister = np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": stream[:624].copy(), "pos": 624}}
    drawn = [*uniforms(stream, 700), *(next_uniform(stream) for _ in range(700)), *uniforms(stream, 2000)]
    np.testing.assert_array_equal(drawn, twister.random_raw(3400) * 2.3283064365386963e-10)


@pytest.mark.parametrize("seed", [2**31, 1.5, None, "7"])
def test_a_seed_that_r_would_not_take_is_refused(seed):
    with pytest.raises(SettingError, match="seed"):
        seeded_stream(seed)
