import numpy as np

from irsight.labelling.diversity_sampler import DiversitySampler


def sample_indices(signatures, capacity):
    sampler = DiversitySampler(capacity, signatures.shape[1])
    discarded = [sampler.add_item(signature, str(index)) for index, signature in enumerate(signatures)]
    assert sorted(map(int, [*filter(None, discarded), *sampler.items])) == list(range(len(signatures)))
    return sorted(map(int, sampler.items))


def test_slow_drift_is_sampled_over_its_whole_range():
    indices = sample_indices(np.linspace(0, 255, 1000)[:, None], 10)
    assert len(indices) == 10 and np.diff([0, *indices, 1000]).max() < 220


def test_outliers_are_kept_and_duplicates_are_not():
    signatures = np.random.default_rng(0).normal(100, 4, (500, 16))
    signatures[[7, 250, 499], [1, 2, 3]] = 200
    assert {7, 250, 499} <= set(sample_indices(signatures, 5))
    assert sample_indices(np.full((50, 16), 9), 5) == [0]
