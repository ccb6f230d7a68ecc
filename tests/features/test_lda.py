import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from speakerid.features.lda import LDA


def clouds(n_classes, dimensions=6):
    rng = np.random.default_rng(0)
    return [
        rng.normal(size=(500 + 100 * index, dimensions)) @ rng.normal(size=(dimensions, dimensions))
        + rng.normal(size=dimensions)
        for index in range(n_classes)
    ]


@pytest.mark.parametrize("n_classes", [2, 4, 9])
def test_the_leading_axes_are_scikit_learns_and_all_are_whitened(n_classes):
    classes = clouds(n_classes)
    lda, frames = LDA.fit(classes), np.concatenate(classes)
    labels = np.repeat(range(n_classes), [len(each) for each in classes])
    theirs = LinearDiscriminantAnalysis().fit_transform(frames, labels)
    np.testing.assert_allclose(abs(lda.project(frames, theirs.shape[1])), abs(theirs), atol=0.02)
    centred = np.concatenate([each - each.mean(0) for each in map(lda.project, classes)])
    np.testing.assert_allclose(centred.T @ centred / len(centred), np.eye(6), atol=1e-3)


def test_the_next_axis_is_where_the_variances_differ_most():
    rng = np.random.default_rng(0)
    first = rng.normal(size=(20000, 4))
    second = rng.normal(size=(20000, 4)) * [1.5, 1, 1, 3] + [0, 2, 0, 0]
    assert abs(LDA.fit([first, second]).axes).argmax(axis=0).tolist() == [1, 3, 0, 2]


def test_the_basis_does_not_depend_on_the_order_of_the_columns():
    classes, order = clouds(2), [3, 0, 5, 1, 4, 2]
    shuffled = LDA.fit([each[:, order] for each in classes])
    np.testing.assert_allclose(shuffled.axes, LDA.fit(classes).axes[order], atol=1e-5)


def test_constant_columns_and_few_frames_stay_finite():
    assert np.isfinite(LDA.fit([np.eye(2, 5), np.ones((1, 5))]).axes).all()
    assert np.isfinite(LDA.fit([np.zeros((3, 5)), np.ones((3, 5))]).axes).all()
