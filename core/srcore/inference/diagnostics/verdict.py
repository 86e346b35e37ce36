"""What a run achieved, measured on the user's patches or else on the most informative parts of the picture."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from srcore.burst import Burst
from srcore.estimates import Registration
from srcore.geometry import Box
from srcore.inference.calibrate.held_out import (
    NO_PREDICTION,
    TOO_FEW_INSIDE,
    Prediction,
    places_to_test,
    predict_held_out,
)
from srcore.inference.diagnostics.halves import halves_agree
from srcore.inference.diagnostics.harm import NAMES, Harm, harmful_settings
from srcore.inference.diagnostics.resolution import Spectrum
from srcore.interpret import problem_of
from srcore.jobs import Job
from srcore.model.observations import Observations
from srcore.parallel import gathered, in_background
from srcore.results import Outcome, Place, Result, Verdict

STAGE = "Judging the result"
_PLACES = 4
_CHECKED = 2  # places, on which the halves are compared
_REAL_GAIN = 1.15  # the resolution from which detail counts as finer than a frame's pixels
_AGAINST_THE_WHOLE = 1.35
_SHARPER = 1.25  # over one frame's resolution
_SOFT = 0.5  # pixels of blur
_BUNCHED = 0.85
_COPIED = 0.5
_WORTH_SAYING = 0.07  # the least relative gain that advice must promise
_LEAST_DB = 0.05
_NOTICEABLE = 0.005  # share of the picture


def assess(burst: Burst, result: Result) -> Job[Verdict | None]:
    """None for the methods that have no posterior. A result with an error map has that checked too."""
    if not result.settings.removes_blur:
        return None
    observations, model = problem_of(burst, result.settings, result.registration)
    known = model.registration
    boxes = yield from in_background(STAGE, lambda: places_to_test(observations, model, _PLACES))
    predictions = yield from gathered(STAGE, partial(predict_held_out, observations, model), boxes)
    total = sum(predictions, NO_PREDICTION)
    spectrum = Spectrum.of(total, known, known.centre)
    outcome = _outcome(spectrum, total, known, _REAL_GAIN)
    # One place among several looks good by chance, so it needs more to go against the whole.
    needed = _REAL_GAIN if outcome == "detail" else _AGAINST_THE_WHOLE if total.gain_db > 0 else math.inf
    places = tuple(_place(box, each, known, needed) for box, each in zip(boxes, predictions, strict=True))
    harms = yield from harmful_settings(burst, result, boxes, total.gain_db)
    overall = spectrum.resolution()
    where = _subject(result)
    best = max(range(len(places)), key=lambda n: (places[n].outcome == "detail", places[n].resolution_gain))
    if outcome != "detail" and places[best].outcome == "detail":  # Such as a plate among plain bodywork.
        outcome, where = "detail", " in places"
        spectrum = Spectrum.of(predictions[best], known, boxes[best].centre)
    details = [
        *map(partial(_harm_note, result), harms),
        *_figures(outcome, spectrum, total, known),
        *_where(places, observations),
        *([] if harms else _advice(outcome, spectrum, known)),
        *_fallback_notes(result),
    ]
    verdict = Verdict(
        outcome,
        _headline(outcome, spectrum, known, where, harms),
        round(overall, 2),
        round(total.gain_db, 2),
        tuple(details),
        places,
        tuple(harm.setting for harm in harms),
        round(total.inside / total.count, 3) if total.count else None,
    )
    return (yield from with_bars_checked(burst, result, verdict)) if result.uncertainty else verdict


def with_bars_checked(burst: Burst, result: Result, verdict: Verdict) -> Job[Verdict]:
    """With `halves_agree`, unless it has that already."""
    if verdict.halves_agree is not None or verdict.held_out_inside is None or not verdict.places:
        return verdict
    observations, model = problem_of(burst, result.settings, result.registration)
    boxes = [place.box for place in verdict.places[:_CHECKED]]
    found = yield from gathered("Checking the error bars", partial(halves_agree, observations, model), boxes)
    share = float(np.concatenate(found).mean())
    note = f"The 95% error bars hold {share:.0%} of the differences between two halves of the frames"
    note += ", so they are too narrow here." if share < TOO_FEW_INSIDE else "."
    note += f" Of the pixels of unseen frames, {verdict.held_out_inside:.0%} lie in their 95% intervals"
    is_short = verdict.held_out_inside < TOO_FEW_INSIDE
    note += ": the frames differ by more than their noise." if is_short else "."
    return replace(verdict, halves_agree=round(share, 3), details=(*verdict.details, note))


def _place(box: Box, prediction: Prediction, known: Registration, needed: float) -> Place:
    spectrum = Spectrum.of(prediction, known, box.centre)
    return Place(box, _outcome(spectrum, prediction, known, needed), round(spectrum.resolution(), 2))


def _outcome(spectrum: Spectrum, prediction: Prediction, known: Registration, needed: float) -> Outcome:
    resolution = spectrum.resolution()
    if not resolution:
        return "nothing"
    if prediction.gain_db <= 0:
        return "cleaner"
    if resolution >= needed and known.processing.enlargement == 1:
        return "detail"
    return "sharper" if not known.is_grainy and _over_one_frame(spectrum, known) >= _SHARPER else "cleaner"


def _over_one_frame(spectrum: Spectrum, known: Registration) -> float:
    return spectrum.resolution() / max(spectrum.of_one_frame(known), 1e-9)


def _subject(result: Result) -> str:
    settings = result.settings
    if settings.patches:
        return " at your patches" if len(settings.patches) > 1 else " at your patch"
    return " in your region" if settings.region or settings.corners else ""


def _headline(outcome: Outcome, spectrum: Spectrum, known: Registration, where: str, harms: list[Harm]) -> str:
    if harms:
        return f"The value that is fixed for {NAMES[harms[0].setting]} makes the result worse."
    if outcome == "detail":
        return f"Real detail was gained{where}: {spectrum.resolution():.1f} times finer than one frame's pixels."
    if outcome == "sharper":
        how = "Blur was undone" if known.psf_sigma > _SOFT else "The picture is clearer"
        return f"{how}{where}: it shows detail {_over_one_frame(spectrum, known):.1f} times finer than one frame does."
    if outcome == "cleaner":
        return f"Noise was reduced{where}, with no detail finer than one frame's pixels."
    return f"Nothing could be recovered{where}: the frames share no picture that stands above their noise."


def _harm_note(result: Result, harm: Harm) -> str:
    value = " by ".join(f"{part:.3g}" for part in np.ravel(getattr(result.settings, harm.setting)))
    suggested = f"about {harm.better:.2g}" if np.any(harm.better) else "none"
    cost = f", which predicts unseen frames {harm.loss_db:.1f} dB better" if harm.loss_db >= _LEAST_DB else ""
    return f"For {NAMES[harm.setting]}, {value} is fixed, and the frames suggest {suggested}{cost}."


def _figures(outcome: Outcome, spectrum: Spectrum, total: Prediction, known: Registration) -> list[str]:
    if outcome == "nothing":
        return []
    finest = f"Lines can be told apart at a spacing of {2 / spectrum.resolution():.1f} frame pixels"
    one = spectrum.of_one_frame(known)
    finest += f", against {2 / one:.1f} in one frame." if one else "; one frame shows none."
    gain = total.gain_db
    comparison = (
        f"{abs(gain):.1f} dB {'better' if gain > 0 else 'worse'} than" if abs(gain) >= _LEAST_DB else "as well as"
    )
    return [*[finest] * (gain > 0), f"Unseen frames are predicted {comparison} by bicubic."]


def _where(places: tuple[Place, ...], observations: Observations) -> list[str]:
    """Only if the places differ."""
    gained = [place for place in places if place.outcome == "detail"]
    gained = gained or [place for place in places if place.outcome == "sharper"]
    if len(gained) in (0, len(places)):
        return []
    best = max(gained, key=lambda place: place.resolution_gain)
    x, y = (round(middle) for middle in best.box.centre)
    what = "your" if observations.patches else "the"
    kind = "patches" if observations.patches else "places tested"
    return [f"Detail was gained at {len(gained)} of {what} {len(places)} {kind}, most of all around x = {x}, y = {y}."]


def _advice(outcome: Outcome, spectrum: Spectrum, known: Registration) -> list[str]:
    """What holds the resolution back, and what would help by how much."""
    resolution = spectrum.resolution()
    if outcome == "nothing":
        return ["More light or more frames would help."]
    if resolution > 0.9 * known.zoom:
        return ["The zoom is the limit, so a higher one may show more."]
    advice = []
    if outcome != "detail":
        if known.processing.enlargement > 1:
            advice.append(f"The frames had been enlarged {known.processing.enlargement:.1f} times.")
        elif known.bunching().max() > _BUNCHED:
            advice.append("The frames hardly move in at least one direction: a pixel of motion would add detail.")
        elif known.psf_sigma > _SOFT:
            advice.append("The frames are too blurred to hold detail finer than their pixels.")
        elif known.independence(len(known.used)) < _COPIED:
            advice.append("The frames share most of their noise, as when a codec copies them: record at a higher rate.")
    if (gain := spectrum.resolution(frames=2) / resolution - 1) >= _WORTH_SAYING:
        advice.append(f"Twice the frames: about {5 * round(20 * gain)}% finer.")
    if (enough := max(math.ceil(1.5 * resolution), 2)) < known.zoom:
        advice.append(f"Zoom {enough} holds all there is.")
    return advice


def _fallback_notes(result: Result) -> list[str]:
    notes = []
    if parts := result.registration.set_aside:
        notes.append(f"A simpler camera predicted unseen frames better, so this was set aside: {parts}.")
    if result.fallback >= _NOTICEABLE:
        notes.append(f"{result.fallback:.0%} of the picture shows the reference alone: the frames did not match there.")
    return notes
