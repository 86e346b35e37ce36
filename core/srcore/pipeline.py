"""The method, stage by stage. Each function is a job: see `srcore.jobs`."""

from __future__ import annotations

from dataclasses import replace

from srcore.burst import Burst
from srcore.errors import InputError
from srcore.estimates import Registration
from srcore.geometry import Array, Box
from srcore.inference import blocks, defects
from srcore.inference.alignment import align
from srcore.inference.evidence import WIDTH
from srcore.inference.learning import Freedom, learn, unfixed
from srcore.inference.patches import is_flat, place_patches
from srcore.inference.reconstruction import assemble
from srcore.inference.refinement import Refiner, refine
from srcore.inference.survey import survey
from srcore.jobs import Iteration, Job
from srcore.model.footage import Footage
from srcore.results import Result
from srcore.settings import Settings
from srcore.tune import T


def register(burst: Burst, settings: Settings) -> Job[Registration]:
    footage = yield from survey(burst, settings)
    footage = footage.knowing((yield from align(footage)))
    footage = footage.knowing((yield from defects.find_hot_pixels(footage)))
    footage = footage.knowing(replace(footage.registration, patches=place_patches(footage)))
    if burst.metadata.compression == "video":
        r = footage.registration
        footage = footage.knowing(replace(r, sensor=replace(r.sensor, correlation=T("corr", 0.05))))
    free = unfixed(footage)
    found = blocks.trusted_blocks(footage, 16, False, False)
    footage = footage.knowing((yield from learn(footage, found, Freedom(free, True, footage.registration.motion_model != "shift", 0.03), "Evidence", 4)))
    refiner = Refiner(footage)
    footage = footage.knowing((yield from refine(footage, refiner, int(T("rounds", 6)))))
    from srcore.inference import flow
    gain = flow.held_out_gain(footage, refiner)
    if T("say", 0): print("flow gain", round(gain, 3))
    if settings.flow == "on" or (settings.flow == "auto" and gain > T("fgain", 0.05)):
        footage = footage.knowing((yield from flow.follow_locally(footage)))
    found = blocks.trusted_blocks(footage, int(T("blocks", 32)), False, True)
    return (yield from learn(footage, found, Freedom(free), "Evidence 2", 6))


def reconstruct(burst, settings, registration, first=None, uncertainty=False):
    footage = Footage(burst, settings, registration.at(settings))
    grid = settings.grid(burst.shape)
    image, errors = yield from assemble(footage, grid, first, uncertainty)
    return Result(image, grid, settings, footage.registration, errors)
