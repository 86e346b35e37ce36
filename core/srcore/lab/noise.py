"""The burst's residuals, against a Gaussian and a mixture of three."""

import numpy as np

from srcore.inference.calibrate.residuals import standard_residuals
from srcore.jobs import Job
from srcore.lab import Bench
from srcore.lab.findings import Findings
from srcore.lab.preparation import registered
from srcore.model.mixture import ScaleMixture
from srcore.parallel import gathered
from srcore.reports.plots import Chart, Series
from srcore.trace import frame_colour

_NOTABLE_GAIN = 0.01  # nats per residual


def _conclusion(count: int, gain: float) -> str:
    if gain < _NOTABLE_GAIN:
        return f"One Gaussian suits these {count:,} residuals: a mixture gains under {_NOTABLE_GAIN} nats on each."
    return (
        f"These {count:,} residuals are not Gaussian: a mixture gains {gain:.2f} nats on each, "
        f'which makes it {np.expm1(gain):.0%} more likely. The noise model "mixture" uses such a fit.'
    )


def run(bench: Bench) -> Job[Findings]:
    """Fit both, and draw them over the histogram."""
    values = yield from standard_residuals(*(yield from registered(bench)))
    gaussian, mixture = yield from gathered("Fitting", lambda count: ScaleMixture.fit(values, count), (1, 3))
    reach = float(np.quantile(np.abs(values), 0.9995))
    counts, edges = np.histogram(values, 61, (-reach, reach))
    middles = (edges[1:] + edges[:-1]) / 2
    seen = counts / (len(values) * (edges[1] - edges[0]))
    series = [Series(middles[counts > 0], np.log10(seen[counts > 0]), "#000", "dot", "residuals")]
    for n, (name, fit) in enumerate({"one Gaussian": gaussian, "mixture": mixture}.items()):
        heights = np.log10(np.maximum(fit.density(middles), seen[counts > 0].min() / 10))
        series.append(Series(middles, heights, frame_colour(n), name=name))
    gain = np.mean(np.log(mixture.density(values) + 1e-300) - np.log(gaussian.density(values) + 1e-300))
    return Findings(
        _conclusion(len(values), float(gain)),
        ("share", "standard deviation, over the noise's"),
        mixture.components,
        charts=[Chart("Residuals", "residual, over the noise", "log10 density", series)],
    )
