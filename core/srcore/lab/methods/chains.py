"""Diagnostics of Markov chains. Draws are (chains, steps)."""

import numpy as np

from srcore.geometry import Array


def autocorrelation(draws: Array) -> Array:
    """At each lag, pooled over the chains."""
    centred = draws - draws.mean()
    steps = draws.shape[1]
    sums = np.fft.irfft(np.abs(np.fft.rfft(centred, 2 * steps)) ** 2)[:, :steps].sum(0)
    return sums / (sums[0] or 1)


def effective_size(draws: Array) -> float:
    """How many independent draws they are worth: the autocorrelation is summed until it first turns negative."""
    correlation = autocorrelation(draws)
    end = int(np.argmax(np.append(correlation, -1) < 0))
    return draws.size / max(2 * float(correlation[:end].sum()) - 1, 1)


def r_hat(draws: Array) -> float:
    """Gelman and Rubin's statistic on half chains: near 1 once they agree."""
    steps = draws.shape[1] // 2
    halves = draws[:, : 2 * steps].reshape(-1, steps)
    within = halves.var(1, ddof=1).mean()
    between = halves.mean(1).var(ddof=1)
    return float(np.sqrt((steps - 1) / steps + between / (within or np.nan)))
