"""A few weighted values that stand for many, in each of several groups."""

import numpy as np

from hearsim.base.units import FloatArray, IntArray


def gauss_rule(
    values: FloatArray, group: IntArray, groups: int, nodes: int
) -> tuple[FloatArray, FloatArray]:
    """Nodes and weights, group x node, that sum any polynomial below degree 2 `nodes` exactly.

    The Stieltjes recurrence gives the polynomials that are orthogonal over a group's values. The
    nodes are the eigenvalues of its matrix (Golub and Welsch). Spare nodes get no weight.
    """
    sizes = np.bincount(group, minlength=groups)
    jacobi = np.zeros((groups, nodes, nodes))
    before, now, norm = np.zeros(len(values)), 1 / np.sqrt(sizes[group]), np.zeros(groups)
    for degree in range(nodes):
        centre = np.bincount(group, values * now**2, groups)
        jacobi[:, degree, degree] = centre
        if degree:
            jacobi[:, degree, degree - 1] = norm
        after = (values - centre[group]) * now - norm[group] * before
        norm = np.sqrt(np.bincount(group, after**2, groups))
        norm[norm < 1e-9] = 0
        before, now = now, after / np.where(norm, norm, np.inf)[group]
    at, vectors = np.linalg.eigh(jacobi)
    return at, sizes[:, None] * vectors[:, 0] ** 2
