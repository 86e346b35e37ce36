"""From the files that a user names to a Burst."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from srcore.burst import Burst, Frame
from srcore.errors import InputError, SettingsError
from srcore.geometry import Box
from srcore.io.catalogue import Entry, catalogue, check_depth, typical_entry
from srcore.io.corrections import Calibration, Corrections, response_of, with_channels
from srcore.io.formats import READABLE_SUFFIXES
from srcore.io.limits import check_frame_count
from srcore.io.listing import list_files
from srcore.io.masks import Masks, folder_masks, given_masks
from srcore.io.pages import Clip, reading
from srcore.io.store import FrameStore, failing, once
from srcore.jobs import Job, Progress, finish

__all__ = ["READABLE_SUFFIXES", "Source", "channel_count", "open_burst"]

Reader = Callable[[], Frame]


@dataclass(frozen=True)
class Source:
    """Which frames to load. The burst numbers the chosen ones from 0.

    paths    picture files in order, folders, a multi-page file or one clip
    last     the last frame to load; with `first` and `step`, it counts the frames in the files
    channel  one channel of a multi-channel stack (by default the first) or of RGB frames
    crop     the part of each upright frame to keep
    masks    one picture for all frames, or one for each; black marks pixels as missing
    dark     frames taken without light, whose mean is subtracted
    flat     frames of an even field, whose normalised mean is divided out
    """

    paths: tuple[Path, ...]
    first: int = 0
    last: int | None = None
    step: int = 1
    channel: int | None = None
    crop: Box | None = None
    masks: tuple[Path, ...] = ()
    dark: Path | None = None
    flat: Path | None = None

    def __post_init__(self) -> None:
        if self.first < 0 or (self.channel or 0) < 0:
            raise SettingsError("frames and channels count from 0")
        if self.last is not None and self.last < self.first:
            raise SettingsError(f"the last frame ({self.last}) comes before the first ({self.first})")
        if self.step < 1:
            raise SettingsError(f"the step between frames must be at least 1, not {self.step}")

    def chosen(self, count: int) -> range:
        """The frames to load, out of `count`."""
        return range(self.first, count if self.last is None else min(self.last + 1, count), self.step)


def channel_count(paths: Sequence[Path]) -> int:
    """How many channels a stack stores as separate pictures: 1 for everything but multi-channel TIFF."""
    entries = finish(catalogue(paths)).entries
    return max((entry.page.channel[1] for entry in entries if entry.page.channel), default=1)


def open_burst(source: Source) -> Job[Burst]:
    """Read the headers. Stills are decoded when first read; a clip's chosen frames are decoded now."""
    found = yield from catalogue(source.paths, source.channel)
    name = source.paths[0].name or str(source.paths[0])
    count = found.clip.count if found.clip else len(found.entries)
    chosen = _checked_range(source, name, count, exact=not found.clip)
    typical = found.clip or typical_entry([found.entries[k] for k in chosen]).page
    dark = yield from _mean_of(source.dark, source.channel)
    flat = yield from _mean_of(source.flat, source.channel)
    corrections = Corrections(
        name,
        typical.shape,
        typical.metadata,
        source.crop or Box.of(typical.shape),
        None if getattr(typical, "channel", None) else source.channel,
        dark,
        flat and response_of(flat, bool(typical.metadata.bayer)),
    )
    if source.masks:
        masks = yield from given_masks(source.masks, chosen, count, corrections)
    else:
        masks = folder_masks(found)
    if found.clip:
        labels, readers, rgb = yield from _play(source, found.files[0].name, found.clip, corrections, masks)
    else:
        labels, readers, rgb = _defer({k: found.entries[k] for k in chosen}, corrections, masks)
    metadata = corrections.corrected_metadata
    calibration_files = list_files(path for path in (source.dark, source.flat) if path)
    return Burst(
        tuple(labels),
        corrections.crop.shape,
        rgb or metadata.bayer is not None,
        lambda k: with_channels(readers[k](), rgb),
        metadata if rgb else replace(metadata, chroma_step=1),
        tuple(dict.fromkeys([*found.files, *masks.files, *calibration_files])),
    )


def _checked_range(source: Source, name: str, count: int, exact: bool) -> range:
    chosen = source.chosen(count)
    if exact and not chosen:
        raise InputError(f"{name}: there are {count} frames, so there is no frame {source.first}")
    check_frame_count(name, len(chosen))
    return chosen


def _mean_of(path: Path | None, channel: int | None) -> Job[Calibration | None]:
    if path is None:
        return None
    stored_apart = channel_count([path]) > 1
    burst = yield from open_burst(Source((path,), channel=channel if stored_apart else None))
    total = burst.read(0).pixels.astype(np.float64)
    for k in range(1, len(burst)):
        yield Progress(f"Averaging {path.name}", k, len(burst))
        total += burst.read(k).pixels
    return Calibration(path, (total / len(burst)).astype(np.float32))


def _defer(entries: dict[int, Entry], corrections: Corrections, masks: Masks) -> tuple[list[str], list[Reader], bool]:
    """Labels, readers that decode on first use, and whether the frames are RGB."""

    def decode(k: int) -> Frame:
        entry = entries[k]
        if entry.is_readable:
            corrections.check_size(entry.label, entry.page.shape)
            check_depth(entry, corrections.metadata)
        return corrections.apply(entry.label, entry.decode(), masks.of(k))

    store = FrameStore()
    readers = [once(partial(decode, k), store) for k in entries]
    labels = [entry.label + masks.note(k) for k, entry in entries.items()]
    # A colour burst may start on black, so three grey frames from across it must agree.
    count = len(readers)
    probes = _readable(readers[k] for k in dict.fromkeys([0, count // 2, count - 1, *range(count)]))
    return labels, readers, any(frame.pixels.ndim == 3 for frame in islice(probes, 3))


def _readable(readers: Iterable[Reader]) -> Iterator[Frame]:
    """The frames that can be read. If there are none, raises the first reason."""
    errors = []
    found = False
    for read in readers:
        try:
            yield read()
            found = True
        except InputError as error:
            errors.append(error)
    if not found:
        raise errors[0]


def _play(
    source: Source, name: str, clip: Clip, corrections: Corrections, masks: Masks
) -> Job[tuple[list[str], list[Reader], bool]]:
    """Labels, readers of the decoded frames, and whether any is RGB."""
    store = FrameStore()
    expected = len(source.chosen(clip.count))
    parts = (", field 1", ", field 2") if clip.interlaced else ("",)
    store.check_room(name, expected * len(parts) * corrections.crop.area)
    labels: list[str] = []
    readers: list[Reader] = []
    rgb = False
    with closing(clip.play(source.first)) as pictures:
        for k in source.chosen(sys.maxsize):
            label = f"{name} frame {k}"
            done = len(labels) // len(parts)
            yield Progress("Decoding", done, max(expected, done) if expected else 0)
            try:
                with reading(label):
                    if not (convert := next(islice(pictures, source.step - 1 if done else 0, None), None)):
                        break
                    frames = [corrections.apply(label, frame, masks.of(k)) for frame in convert()]
            except InputError as error:
                readers += [failing(error)] * len(parts)
            else:
                readers += [store.keep(frame) for frame in frames]
                rgb = rgb or frames[0].pixels.ndim == 3
            labels += [label + part + masks.note(k) for part in parts]
            check_frame_count(name, done + 1)
    if not readers:
        raise InputError(f"{name}: the clip ends before frame {source.first}")
    next(_readable(readers))
    return labels, readers, rgb
