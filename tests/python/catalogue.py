"""The methods of the catalogue, for tests that run over all that they fit."""

import json
import subprocess
import sys

import pytest

import klump
from klump import _core

METHODS = {method["name"]: method for method in json.loads(_core.catalog())}
# The distances that a method needs. Others, such as `max_eps`, are limits that are off by default.
REACHES = {"birch": {"threshold": 0.5}, "dbscan": {"eps": 3}, "meanshift": {"bandwidth": 3}}
# By default, Leiden and OPTICS look for structure within a group, and the class for spectral
# clustering has scikit-learn's Gaussian, whose width is fixed.
COARSE = {
    "leiden": {"resolution": 0.2},
    "optics": {"min_cluster_size": 0.2, "xi": 0.3},
    "spectral": {"affinity": "nearest_neighbors"},
}
# Without it, balanced k-means would move rows between groups to make them equal.
ANY_SIZES = {"size_min": 0}


def estimator(name, k=3, unit=1, **params):
    """The method with `k` clusters and a fixed seed, and those of `params` that it has.

    A parameter that is a distance suits groups that are a few times `unit` wide.
    """
    model = getattr(klump, METHODS[name]["class"])()
    known = model.get_params()
    count = {"n_clusters" if "n_clusters" in known else "n_components": k}
    params = count | {"random_state": 0} | settings(name, unit) | params
    return model.set_params(**{key: value for key, value in params.items() if key in known})


def settings(name, unit=1):
    """A method that is not told the number of clusters must reach across a group."""
    reaches = {key: unit * reach for key, reach in REACHES.get(name, {}).items()}
    return reaches | COARSE.get(name, {})


def can(name, ability):
    if ability == "takes_k":
        return METHODS[name]["capabilities"]["k"] != "found"
    return METHODS[name]["capabilities"][ability]


def names(*abilities, having=None, but=()):
    """The methods with all these abilities, and with the parameter `having`."""
    return [
        name
        for name in METHODS
        if all(can(name, ability) for ability in abilities)
        and (having is None or having in estimator(name).get_params())
        and name not in but
    ]


def each(*abilities, **conditions):
    """Runs a test for each of those methods, as `name`."""
    return pytest.mark.parametrize("name", names(*abilities, **conditions))


def command(*arguments, folder):
    """The output of a run of the command that succeeds."""
    line = [sys.executable, "-m", "klump", *arguments]
    done = subprocess.run(line, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout
