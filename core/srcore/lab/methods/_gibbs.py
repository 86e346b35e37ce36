"""One sweep of the Gibbs sampler over a sparse Gaussian."""

import numpy as np

from srcore.compiled import kernel
from srcore.geometry import Array


@kernel
def sweep(starts: Array, columns: Array, entries: Array, target: Array, state: Array, noise: Array) -> None:
    """Draw each unknown given the others, in place. The first three arguments are the precision's CSR form."""
    for i in range(state.size):
        pull = target[i]
        own = 0.0
        for n in range(starts[i], starts[i + 1]):
            if columns[n] == i:
                own = entries[n]
            else:
                pull -= entries[n] * state[columns[n]]
        state[i] = pull / own + noise[i] / np.sqrt(own)
