"""A seeded random search for bursts that default settings spoil.

A burst fails if its result is over 0.3 dB under the better of bicubic and a plain aligned mean, if an isolated
star's flux is off by over 3% and over three sigma, or if there is no result. The exit status is 1 if any fails.
"""

import argparse
from dataclasses import dataclass

import numpy as np

import srcore
from bursts import describe_error, in_processes
from random_bursts import Case, draw_case
from srcore.estimates import spread
from srcore.inference.reconstruct.bicubic import enlarge

TOLERANCE_DB = 0.3
FLUX_TOLERANCE = 0.03
FLUX_SIGMAS = 3
MOST_STARS = 5  # measured per burst, since each costs a solve


@dataclass(frozen=True)
class Flux:
    """A star's measured flux minus its true one, and the error bar, both as shares of the true one."""

    error: float
    sigma: float

    @property
    def is_wrong(self) -> bool:
        """Whether it is off by more than both tolerances."""
        return not abs(self.error) <= max(FLUX_TOLERANCE, FLUX_SIGMAS * self.sigma)


@dataclass(frozen=True)
class Figures:
    """PSNR in dB of the result and of the two baselines. `error` says why there was no result."""

    seed: int
    description: str
    psnr: float = np.nan
    bicubic: float = np.nan
    mean: float = np.nan
    fluxes: tuple[Flux, ...] = ()
    error: str = ""

    @property
    def margin(self) -> float:
        """Over the better baseline, in dB."""
        return self.psnr - max(self.bicubic, self.mean)

    @property
    def is_worse(self) -> bool:
        """Whether there is a result, and it falls short of the better baseline."""
        return not self.error and not self.margin >= -TOLERANCE_DB

    @property
    def wrong_fluxes(self) -> list[Flux]:
        """Of the stars that were measured."""
        return [flux for flux in self.fluxes if flux.is_wrong]

    @property
    def failed(self) -> bool:
        """In any of the three ways."""
        return bool(self.error or self.is_worse or self.wrong_fluxes)

    def __str__(self) -> str:
        scores = f"{self.margin:+.2f} dB (ours {self.psnr:.2f}, bicubic {self.bicubic:.2f}, mean {self.mean:.2f})"
        stars = "".join(f"; flux {flux.error:+.1%} ± {flux.sigma:.1%}" for flux in self.wrong_fluxes)
        return f"seed {self.seed}: {self.description}: {self.error or scores + stars}"


def judge(seed: int) -> Figures:
    """Solve one burst on default settings, with frame 0 as the reference."""
    case = draw_case(seed)
    burst = srcore.Burst.from_arrays(case.frames, srcore.Metadata(white=np.iinfo(case.frames.dtype).max))
    try:
        result = srcore.super_resolve(burst, srcore.Settings(zoom=case.zoom, reference=0))
        fluxes = [_flux(case, burst, result, case.stars[n]) for n in spread(list(range(len(case.stars))), MOST_STARS)]
    except Exception as error:
        return Figures(seed, case.description, error=describe_error(error))
    scores = [_psnr(case, image) for image in (result.image, enlarge(burst, result.grid, 0), case.mean)]
    return Figures(seed, case.description, *scores, tuple(fluxes))


def _psnr(case: Case, image: np.ndarray) -> float:
    """Where the truth is beyond white, any value beyond white is right: frame 0 cannot tell them apart."""
    white = np.iinfo(case.frames.dtype).max
    error = np.where(case.truth > white, np.minimum(image, white) - white, image - case.truth)[case.mask]
    return float(10 * np.log10(case.peak**2 / np.mean(np.square(error, dtype=float))))


def _flux(case: Case, burst: srcore.Burst, result: srcore.Result, box: srcore.Box) -> Flux:
    measured = srcore.region_mean(burst, result, box)
    true = case.truth[box.slices].mean(dtype=float)
    return Flux(float((measured.mean[0] - true) / (true - case.sky)), float(measured.sigma[0] / (true - case.sky)))


def main() -> int:
    """Print a line for each burst that fails, and the totals."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=200, metavar="COUNT", help="bursts (default 200)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the first burst's; the others count up")
    parser.add_argument("--only", type=int, metavar="K", help="print the figures of the burst whose seed is K")
    parser.add_argument("--jobs", type=int, default=2, help="processes (default 2)")
    options = parser.parse_args()
    if options.only is not None:
        print(figures := judge(options.only))
        return int(figures.failed)

    judged = []
    for figures in in_processes(judge, range(options.seed, options.seed + options.count), options.jobs):
        judged.append(figures)
        if figures.failed:
            print(figures, flush=True)
    failed = sum(each.failed for each in judged)
    print(
        f"{failed} of {len(judged)} bursts failed: {sum(each.is_worse for each in judged)} under the better baseline, "
        f"{sum(bool(each.wrong_fluxes) for each in judged)} with a wrong flux "
        f"({sum(len(each.wrong_fluxes) for each in judged)} of {sum(len(each.fluxes) for each in judged)} stars), "
        f"{sum(bool(each.error) for each in judged)} without a result."
    )
    if margins := [each.margin for each in judged if not each.error]:
        print(f"Over the better baseline: median {np.median(margins):+.2f} dB, least {min(margins):+.2f} dB.")
    return int(failed > 0)


if __name__ == "__main__":
    raise SystemExit(main())
