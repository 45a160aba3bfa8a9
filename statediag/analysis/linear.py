"""Values of a large Markov chain."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from statediag.support.arrays import Floats, Ints

_FILL_IN_RISK = 3000  # states in one loop, past which elimination may turn dense


def solve_sparse(source: Ints, target: Ints, weight: Floats, reward: Floats) -> Floats:
    """Solve `v = reward + W v`, where W has the given entries."""
    size = len(reward)
    moves = sparse.csr_array((weight, (source, target)), shape=(size, size))
    system = sparse.eye_array(size, format="csr") - moves
    loops, loop = csgraph.connected_components(moves, connection="strong")
    if loops == size and (loop[target] <= loop[source]).all():
        order = np.argsort(loop)  # no loops, and numbered from the ends: substitute backwards
        ordered = linalg.spsolve_triangular(system[order][:, order], reward[order])
        return np.asarray(ordered[loop], float)
    if np.bincount(loop).max() > _FILL_IN_RISK:
        # Chains that fill in are well connected, which is just when Krylov steps converge fast.
        values, _ = linalg.bicgstab(system, reward, reward + reward.mean(), rtol=1e-15, maxiter=500)
        if np.abs(system @ values - reward).max() <= 1e-14 * np.abs(values).max():
            return np.asarray(values, float)
    return np.asarray(linalg.spsolve(system.tocsc(), reward), float)
