"""The keyword search, against every path written out."""

from itertools import pairwise, product

import numpy as np
import pytest

from hmmcore import KeywordSearch

MOVES = {"stay": -0.3, "advance": -0.9, "skip": -1.7}
SIZES = [2, 4, 3]


def every_path(ratios):
    """Yield the score, the first frame and the states of each way through one chain."""
    frames, states = ratios.shape
    weights = list(MOVES.values())
    for start in range(frames):
        for length in range(1, frames - start):
            for steps in product(range(3), repeat=length):
                if sum(steps) == states - 1:
                    path = np.cumsum([0, *steps])
                    emitted = ratios[start + np.arange(len(path)), path].sum()
                    yield emitted + sum(weights[step] for step in steps), start, path


@pytest.mark.parametrize("seed", range(5))
def test_scores_lengths_and_paths_are_the_best_of_all(seed):
    ratios = np.random.default_rng(seed).normal(0.5, 2, (7, sum(SIZES)))
    search = KeywordSearch(SIZES, **MOVES)
    scores, lengths = search.feed(ratios)
    aligned = search.align(ratios)
    for keyword, (first, stop) in enumerate(pairwise(np.cumsum([0, *SIZES]))):
        paths = sorted(every_path(ratios[:, first:stop]), key=lambda one: one[0])
        ending = {start + len(path) - 1: (score, len(path)) for score, start, path in paths}
        for frame in range(len(ratios)):
            if frame in ending:
                found = scores[frame, keyword], lengths[frame, keyword]
                assert found == pytest.approx(ending[frame], abs=1e-4)
            else:
                assert scores[frame, keyword] == -np.inf
        _, start, path = paths[-1]
        expected = np.full(len(ratios), -1)
        expected[start : start + len(path)] = path
        np.testing.assert_array_equal(aligned[keyword], expected)


def test_how_the_stream_is_cut_makes_no_difference():
    ratios = np.random.default_rng(0).normal(-1, 2, (300, sum(SIZES)))
    whole = KeywordSearch(SIZES, **MOVES).feed(ratios)
    search = KeywordSearch(SIZES, **MOVES)
    parts = [search.feed(part) for part in np.split(ratios, [1, 1, 8, 200])]
    for expected, found in zip(whole, zip(*parts, strict=True), strict=True):
        np.testing.assert_array_equal(np.concatenate(found), expected)


def test_too_few_frames_have_no_path():
    assert (KeywordSearch([5]).align(np.zeros((4, 5))) == -1).all()
    assert KeywordSearch([5]).align(np.zeros((0, 5))).shape == (1, 0)


def test_bad_input_names_the_cause_and_changes_nothing():
    for sizes in ([], [1], [2.5], 3):
        with pytest.raises(ValueError, match="n_states"):
            KeywordSearch(sizes)
    with pytest.raises(ValueError, match="log weights"):
        KeywordSearch([2], stay=np.nan)
    search = KeywordSearch([2])
    search.feed([[1, 0]])
    with pytest.raises(ValueError, match="NaN"):
        search.feed([[np.nan, 0]])
    with pytest.raises(ValueError, match=r"\(frames, 2\)"):
        search.feed([[0, 0, 0]])
    assert search.feed([[0, 2]])[0] == 3
