"""Comparisons of random samples."""

import numpy as np


def disagreements(ours, theirs):
    """The names of the samples whose means are over 4.5 standard errors apart. A missing one is zeros."""

    def is_apart(name):
        a, b = (np.float64(samples.get(name, [0, 0])) for samples in (ours, theirs))
        return abs(a.mean() - b.mean()) > 4.5 * np.sqrt(a.var() / len(a) + b.var() / len(b))

    return sorted(filter(is_apart, ours.keys() | theirs.keys()))


def by_value(**samples):
    """For `disagreements`: whether each entry has each value, from whole numbers shaped (samples, ...)."""
    columns = {name: np.reshape(values, (len(values), -1)).T for name, values in samples.items()}
    return {
        f"{name}[{place}] = {value}": column == value
        for name, each in columns.items()
        for place, column in enumerate(each)
        for value in np.unique(column)
    }
