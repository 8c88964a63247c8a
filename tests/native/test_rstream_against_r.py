"""`RStream` against a live R: the draws, and the state that they leave."""

import numpy as np
import pandas as pd
import pytest

from native import SettingError
from native.rstream import OtherGeneratorError, RStream
from rbridge import RCode
from rbridge.conversion import to_python

TIED = np.resize([3.0, 1, 0, 2, 1, 1, 5], 40)
MANY = np.resize([3.0, 1, 0, 2, 1, 7, 5], 700)
DRAWS = {
    "runif(700)": lambda s: s.runif(700),
    "runif(9, c(1, 2, NA), c(4, 2))": lambda s: s.runif(9.0, [1, 2, np.nan], [4, 2]),
    "rnorm(2000)": lambda s: s.rnorm(2000),
    "rnorm(9, c(5, NA, Inf), c(2, 0))": lambda s: s.rnorm(9, [5, np.nan, np.inf], [2, 0]),
    "sample(1)": lambda s: s.sample(1),
    "sample(50)": lambda s: s.sample(50),
    "sample(50, 0)": lambda s: s.sample(50, 0),
    "sample(c(2.5, 7, 9, 11), 3)": lambda s: s.sample([2.5, 7, 9, 11], 3),
    "sample(32768, 90, TRUE)": lambda s: s.sample(32768, 90, True),
    "sample(32769, 90, TRUE)": lambda s: s.sample(32769, 90, True),
    "sample(70000, 900)": lambda s: s.sample(70000, 900),
    "sample(10000001, 20000)": lambda s: s.sample(10_000_001, 20_000),
    "sample(2147483647, 9)": lambda s: s.sample(2**31 - 1, 9),
    "sample(40, 30, prob = TIED)": lambda s: s.sample(40, 30, prob=TIED),
    "sample(40, 300, TRUE, TIED)": lambda s: s.sample(40, 300, True, TIED),
    "sample(200, 300, TRUE, rep(1, 200))": lambda s: s.sample(200, 300, True, np.ones(200)),
    "sample(201, 300, TRUE, rep(1, 201))": lambda s: s.sample(201, 300, True, np.ones(201)),
    "sample(700, 3000, TRUE, MANY)": lambda s: s.sample(700, 3000, True, MANY),
    "sample(700, 500, prob = MANY)": lambda s: s.sample(700, 500, prob=MANY),
    "sample(700, 1, prob = MANY)": lambda s: s.sample(700, 1, prob=MANY),
    "sample(900, 900, TRUE, runif(900)^3)": lambda s: s.sample(900, 900, True, s.runif(900) ** 3),
}


def in_r(session, folder, body):
    script = folder / "draws.R"
    script.write_text(
        f"draws <- function() {{\non.exit(RNGkind('default', 'default', 'default'))\n{body}\n}}"
    )
    outcome = session.call(RCode.parse(f"{script}:draws()"), {})
    assert outcome.answered, outcome.message
    return to_python(outcome.value, scalars=False)


@pytest.mark.parametrize("sampler", ["Rejection", "Rounding"])
def test_every_draw_and_the_state_after_it_are_those_of_r(bare_r, tmp_path, sampler):
    seeds = (1, -7, 2024)
    lines = [f"{{set.seed({seed}); list({call}, .Random.seed)}}" for seed in seeds for call in DRAWS]
    body = f"""RNGkind(sample.kind = "{sampler}")
        TIED <- rep_len(c(3, 1, 0, 2, 1, 1, 5), 40); MANY <- rep_len(c(3, 1, 0, 2, 1, 7, 5), 700)
        list({", ".join(lines)})"""
    answers = iter(in_r(bare_r, tmp_path, body))
    for seed in seeds:
        for call, draw in DRAWS.items():
            stream, (drawn, state) = RStream(seed, sampler), next(answers)
            np.testing.assert_allclose(draw(stream), drawn, rtol=1e-14, atol=1e-15, err_msg=call)
            np.testing.assert_array_equal(stream.state, state, err_msg=call)


def test_a_state_from_r_goes_on_where_r_does_and_other_generators_are_refused(bare_r, tmp_path):
    body = """set.seed(3, sample.kind = "Rounding"); runif(5); midway <- .Random.seed; drawn <- sample(20)
        set.seed(3, normal.kind = "Box-Muller"); box <- .Random.seed; uniform <- runif(2)
        set.seed(3, kind = "L'Ecuyer-CMRG")
        list(midway, drawn, box, uniform, .Random.seed)"""
    midway, drawn, box, uniform, other = in_r(bare_r, tmp_path, body)
    np.testing.assert_array_equal(RStream.from_state(midway).sample(20), drawn)
    np.testing.assert_array_equal(RStream.from_state(box).runif(2), uniform)
    with pytest.raises(OtherGeneratorError, match="Box-Muller"):
        RStream.from_state(box).rnorm(1)
    with pytest.raises(OtherGeneratorError, match="L'Ecuyer-CMRG"):
        RStream.from_state(other)


def test_a_series_keeps_its_labels_and_one_entry_is_no_count():
    drawn = RStream(1).sample(pd.Series([10, 20, 30], index=list("abc")))
    assert drawn.to_dict() == {"a": 10, "b": 20, "c": 30}
    assert RStream(1).sample([5]).tolist() == [5]


@pytest.mark.parametrize(
    "draw",
    [
        lambda s: s.sample(3, 4),
        lambda s: s.sample([], 1, True),
        lambda s: s.sample(3, 1.5),
        lambda s: s.sample(3, 3, prob=[1, 0, 1]),
        lambda s: s.sample(3, 1, prob=[1, np.nan, 1]),
        lambda s: s.sample(3, 1, prob=[1, 1]),
        lambda s: s.runif(2, 3, 1),
        lambda s: s.rnorm(2, 0, -1),
        lambda s: s.rnorm(2, []),
        lambda s: s.from_state(s.state[:100]),
    ],
)
def test_what_r_would_not_draw_is_refused(draw):
    with pytest.raises(SettingError):
        draw(RStream(1))
