import numpy as np


def review(x, ddof=1):
    centred = x - x.mean(axis=0)
    distance = (centred @ np.linalg.inv(np.cov(x.T, ddof=ddof)) * centred).sum(axis=1)
    fit = {"location": x.mean(axis=0), "squared_distances": distance, "cutoff": 9}
    return fit | {"outliers": distance > 9, "total": x.sum()}
