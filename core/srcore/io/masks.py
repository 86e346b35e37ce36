"""Pictures that mark pixels as missing: white is kept, black is not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from srcore.errors import InputError
from srcore.geometry import Array
from srcore.io.catalogue import Catalogue, Entry, catalogue, typical_entry
from srcore.io.corrections import Corrections, is_near_in_size
from srcore.jobs import Job


@dataclass(frozen=True, eq=False)
class Masks:
    """One `shared` mask, or `each` frame's own by its number in the files."""

    files: Sequence[Path] = ()
    shared: Array | None = None
    each: dict[int, Entry] = field(default_factory=dict)

    def of(self, k: int) -> Array | None:
        """False where frame k is missing."""
        return _kept(self.each[k]) if k in self.each else self.shared

    def note(self, k: int) -> str:
        """An addition to the frame's label."""
        return f" (mask {self.each[k].label})" if k in self.each else ""


def _kept(mask: Entry) -> Array:
    frame = mask.decode()
    brightness = np.atleast_3d(frame.pixels).max(-1)
    kept = brightness > brightness.max() / 2
    return kept if frame.valid is None else kept & frame.valid


def given_masks(paths: Sequence[Path], chosen: range, count: int, corrections: Corrections) -> Job[Masks]:
    """One mask, or one for each of the `chosen` frames, or one for each of all `count`."""
    found = yield from catalogue(paths)
    masks = found.entries
    if len(masks) not in (1, len(chosen), count):
        raise InputError(f"{paths[0].name}: there are {len(masks)} masks for {len(chosen)} frames")
    for mask in masks:
        corrections.check_size(mask.label, typical_entry([mask]).page.shape, exact=len(masks) == 1)
    if len(masks) > 1:
        numbers = range(count) if len(masks) == count else chosen
        return Masks(found.files, each=dict(zip(numbers, masks, strict=True)))
    if not (kept := _kept(masks[0])).any():
        raise InputError(f"{masks[0].label}: the mask is all black, which leaves no pixels to use")
    return Masks(found.files, kept)


def folder_masks(found: Catalogue) -> Masks:
    """A folder's one-bit pictures, if each frame has one with its number, as LR007 has QM007."""
    if not found.masks:
        return Masks()
    shape = typical_entry(found.entries).page.shape
    frames = {k: _number(entry) for k, entry in enumerate(found.entries) if is_near_in_size(entry.page.shape, shape)}
    masks = [mask for mask in found.masks if is_near_in_size(mask.page.shape, shape)]
    if [_number(mask) for mask in masks] != list(frames.values()):
        return Masks()
    # Mostly black ones mark something else, such as the clouds instead of the clear sky.
    if np.mean([_kept(mask).mean() for mask in masks[:8]]) < 0.5:
        return Masks()
    return Masks([mask.path for mask in masks], each=dict(zip(frames, masks, strict=True)))


def _number(entry: Entry) -> list[str]:
    return re.findall("[0-9]+", entry.path.stem)[-1:]
