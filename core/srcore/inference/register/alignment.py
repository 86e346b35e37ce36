"""Coarse alignment of every frame, and the reasons to leave some out."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from srcore.errors import InputError
from srcore.estimates import FrameEstimate, Registration
from srcore.geometry import Array, translation
from srcore.inference.register import gauss_newton
from srcore.inference.register.tracking import Match, Tracker, pyramid
from srcore.jobs import Job, Progress
from srcore.model.camera import Model
from srcore.model.observations import Observations
from srcore.parallel import in_background, in_parallel

_CONVINCING, _LEAST_SCORE = 0.75, 0.45
_BY_CHANCE = 0.1
_CERTAIN = 0.7
_AS_USUAL = 0.85  # of the neighbour's score: lines of print match nearly so well in a wrong place
_AS_GOOD = 0.95  # the share of a score with which a smaller motion wins
_REPEAT_CHANGE = 0.15  # of the usual change between frames
_REPEAT_NOISE = 0.25  # of the noise
_PENALTY = 8.0  # per parameter; above the usual 2, since neighbouring residuals are alike


def align(observations: Observations, model: Model) -> Job[Registration]:
    """Follow the frames outwards from the reference, each from where its neighbour was found."""
    registration = model.registration
    reference = registration.reference
    tracker = yield from in_background("Aligning", lambda: Tracker(observations, model))
    order = sorted(registration.used, key=lambda k: (k < reference, abs(k - reference)))
    nudged = {n.frame: FrameEstimate(translation(n.dx, n.dy)) for n in observations.nudges}
    frames = dict(enumerate(registration.frames))
    matches: dict[int, Match] = {}
    seen: dict[int, int] = {}
    changes: dict[tuple[int, int], float] = {}
    last = dict.fromkeys((False, True), (reference, tracker.levels[0][::2, ::2]))

    def load(k: int) -> tuple[int, list[Array]] | InputError:
        try:
            return _fingerprint(observations, k), tracker.levels if k == reference else pyramid(observations, model, k)
        except InputError as error:
            return error

    neighbours = {side: Match(FrameEstimate(), 1.0, np.empty(0)) for side in (False, True)}
    for done, (k, loaded) in enumerate(zip(order, in_parallel(load, order), strict=True)):
        yield Progress("Aligning", done, len(order))
        if isinstance(loaded, InputError):
            frames[k] = frames[k].dropped("unreadable", str(loaded))
        elif (original := seen.setdefault(loaded[0], k)) != k and k not in observations.forced:
            frames[k] = frames[k].dropped("repeat", f"repeats frame {original}")
        elif k != reference:
            neighbour = neighbours[k < reference]
            (earlier, before) = last[k < reference]
            last[k < reference] = k, loaded[1][0][::2, ::2]
            changes[k, earlier] = _change(last[k < reference][1] - before)
            matches[k] = tracker.follow(loaded[1], nudged[k]) if k in nudged else _find(tracker, loaded[1], neighbour)
            if matches[k].score > max(_LEAST_SCORE, 0.5 * neighbour.score):
                neighbours[k < reference] = matches[k]

    for k, earlier in _near_repeats(observations, model, changes):
        del matches[k]
        frames[k] = frames[k].dropped("repeat", f"repeats frame {earlier}")
    usual = np.median([match.score for match in matches.values()] or 0)
    for k, match in list(matches.items()):
        if match.score < max(_LEAST_SCORE, 0.5 * usual):
            del matches[k]
            kept = nudged.get(k, FrameEstimate()) if k in observations.forced or k in nudged else None
            frames[k] = kept or frames[k].dropped("unmatched", "does not match the reference")
    family = model.assumptions.motion
    if not family:
        some = list(matches.values())[:: len(matches) // 24 + 1]
        penalty = _PENALTY * gauss_newton.overconfidence(registration)
        family = gauss_newton.best_family(((match.frame, _settled(match)) for match in some), tracker.anchor, penalty)
    for k, match in matches.items():
        moved = gauss_newton.step(match.frame, _settled(match), family, tracker.anchor).frame
        moved = replace(moved, odd_rows=frames[k].odd_rows)
        frames[k] = gauss_newton.with_errors(moved, match.sums, family, tracker.anchor)
    return require_two(observations, replace(registration.with_frames(frames), motion_model=family))


def _change(difference: Array) -> float:
    known = difference[np.isfinite(difference)]
    return float(known.std()) if known.size else 1.0


def _near_repeats(
    observations: Observations, model: Model, changes: dict[tuple[int, int], float]
) -> list[tuple[int, int]]:
    """A frame that was repeated before compression differs a little: far less than the others, and than noise."""
    if model.registration.is_periodic:  # A shift along the stripes changes nothing either.
        return []
    least = min(
        _REPEAT_CHANGE * np.quantile(list(changes.values()) or 0, 0.75), _REPEAT_NOISE * model.registration.values.noise
    )
    return [pair for pair, change in changes.items() if change < least and pair[0] not in observations.forced]


def _settled(match: Match) -> Array:
    """The match's sums with no gradient, since its last step has been taken."""
    sums = match.sums.copy()
    sums[:-1, -1] = 0
    return sums


def _find(tracker: Tracker, levels: list[Array], neighbour: Match) -> Match:
    """The smallest motion that fits: near the neighbour or the reference if possible, and else anywhere."""

    def starts() -> Iterator[FrameEstimate]:
        yield exposed
        yield FrameEstimate()
        yield from tracker.guesses(levels, exposed, range(1))
        if best.score < min(_CONVINCING * neighbour.score, _CERTAIN):
            yield from tracker.guesses(levels, exposed, range(-176, 180, 8))

    exposed = tracker.roughly_exposed(levels, neighbour.frame)
    if not tracker.is_bracketed(exposed):
        exposed = replace(exposed, gain=1.0, offset=0.0)
    best = tracker.follow(levels, exposed if tracker.is_bracketed(neighbour.frame) else neighbour.frame)
    enough = _AS_USUAL * neighbour.score
    if best.score < max(_CERTAIN, enough) or tracker.is_periodic:
        for start in (exposed, replace(exposed, matrix=np.eye(3)))[: 1 + tracker.is_periodic]:
            near = tracker.nearest(levels, start)
            if near.score > max(_AS_GOOD * best.score, _LEAST_SCORE):
                best = near
    if best.score < enough:
        for start in starts():
            # Among so many tries, something matches a little by chance.
            if (match := tracker.follow(levels, start)).score > max(best.score, _LEAST_SCORE) + _BY_CHANCE:
                best = match
            if best.score >= enough:
                break
    if not best.score:
        return best
    best = replace(best, frame=tracker.exposed(levels, best.frame))
    return tracker.at_rest(levels, best, bool(neighbour.sums.size) and (neighbour.frame.matrix == np.eye(3)).all())


def _fingerprint(observations: Observations, k: int) -> int:
    pixels = observations.burst.read(k).pixels[:: max(observations.region.height // 256, 1)]
    return hash(pixels.tobytes())


def require_two(observations: Observations, registration: Registration) -> Registration:
    """Raise, naming one frame's reason, if only the reference is left."""
    if len(registration.used) < 2:
        labels = observations.burst.labels
        k = next(k for k, f in enumerate(registration.frames) if not f.used and k not in observations.excluded)
        if all(frame.used or frame.reason_kind in ("repeat", "excluded") for frame in registration.frames):
            raise InputError(
                f"{labels[registration.reference]}: it is a single picture, repeated, so there is nothing to combine "
                f"(frame {k} {registration.frames[k].reason}); the bicubic method enlarges it"
            )
        raise InputError(
            f"{labels[registration.reference]}: no other frame can be combined with this one "
            f"(frame {k}: {registration.frames[k].reason})"
        )
    return registration
