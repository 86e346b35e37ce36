"""From the files that a user names to a Burst."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from srcore.burst import Burst, Frame, Metadata
from srcore.errors import InputError, SettingsError, printable
from srcore.geometry import Box
from srcore.io.catalogue import Catalogue, Entry, Plane, catalogue, check_depth, typical_entry
from srcore.io.coordinates import cropped
from srcore.io.corrections import Calibration, Corrections, response_of, with_channels
from srcore.io.formats import READABLE_SUFFIXES, format_of
from srcore.io.limits import check_frame_count
from srcore.io.listing import list_files
from srcore.io.masks import Masks, folder_masks, given_masks
from srcore.io.mosaic import check_not_mosaic
from srcore.io.pages import BAYER_PATTERNS, Clip, Page, reading
from srcore.io.store import FrameStore, failing, once
from srcore.jobs import Job, Progress, finish

__all__ = ["READABLE_SUFFIXES", "Source", "channel_count", "open_burst"]

Reader = Callable[[], Frame]

_TEMPERATURES = ("°C", "°F", "K")
_PROBES = 3  # frames from across a burst that must agree on what it is: it may start on black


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
    plane    one focal plane of a hyperstack; "all" takes every plane as a frame
    bayer    the mosaic's top-left 2x2 colours, before the crop, whatever the files say; "none" for plain grey
    preview  read a radiometric JPEG's coloured picture, not its temperatures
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
    plane: Plane | None = None
    bayer: str | None = None
    preview: bool = False

    def __post_init__(self) -> None:
        if self.first < 0 or (self.channel or 0) < 0:
            raise SettingsError("frames and channels count from 0")
        if self.last is not None and self.last < self.first:
            raise SettingsError(f"the last frame ({self.last}) comes before the first ({self.first})")
        if self.step < 1:
            raise SettingsError(f"the step between frames must be at least 1, not {self.step}")
        if self.bayer not in (None, "none", *BAYER_PATTERNS):
            raise SettingsError(f"the mosaic must be one of {', '.join(BAYER_PATTERNS)} or none, not {self.bayer}")

    def chosen(self, count: int) -> range:
        """The frames to load, out of `count`."""
        return range(self.first, count if self.last is None else min(self.last + 1, count), self.step)


def channel_count(paths: Sequence[Path]) -> int:
    """How many channels a stack stores as separate pictures: 1 for everything but multi-channel TIFF."""
    entries = finish(catalogue(paths, plane="all")).entries
    return max((entry.page.channel[1] for entry in entries if entry.page.channel), default=1)


@dataclass(frozen=True, eq=False)
class _Frames:
    """The chosen frames. `rgb` is whether any is in colour."""

    labels: list[str]
    readers: list[Reader]
    rgb: bool
    times: Sequence[float] = ()
    note: str = ""


def open_burst(source: Source) -> Job[Burst]:
    """Read the headers. Stills are decoded when first read; a clip's chosen frames are decoded now."""
    name = printable(source.paths[0].name or str(source.paths[0])) if source.paths else ""
    grids = [path for path in list_files(source.paths) if (entry := format_of(path)) and entry.family == "grid"]
    check_frame_count(name, len(source.chosen(len(grids))))  # They have no headers, so cataloguing decodes them.
    found = yield from catalogue(source.paths, source.channel, source.plane, source.preview)
    count = found.clip.count if found.clip else len(found.entries)
    chosen = _checked_range(source, name, count, exact=not found.clip)
    typical = _typical(found, source, chosen)
    metadata = replace(
        typical.metadata, bayer={None: typical.metadata.bayer, "none": None}.get(source.bayer, source.bayer)
    )
    dark = yield from _mean_of(source.dark, source)
    flat = yield from _mean_of(source.flat, source)
    corrections = Corrections(
        name,
        typical.shape,
        metadata,
        source.crop or Box.of(typical.shape),
        None if getattr(typical, "channel", None) else source.channel,
        dark,
        flat and response_of(flat, bool(metadata.bayer)),
    )
    if source.masks:
        masks = yield from given_masks(source.masks, chosen, count, corrections)
    else:
        masks = folder_masks(found)
    if isinstance(typical, Clip):
        frames = yield from _play(source, printable(found.files[0].name), typical, corrections, masks)
        origins: Sequence[Clip | Page] = [typical] * len(frames.readers)
    else:
        frames = _defer({k: found.entries[k] for k in chosen}, typical.metadata, corrections, masks)
        origins = [found.entries[k].page for k in chosen]
    _check_mosaic(source, frames, corrections)
    metadata = corrections.corrected_metadata
    calibration_files = list_files(path for path in (source.dark, source.flat) if path)
    coordinates = tuple(origin.coordinates and cropped(origin.coordinates, corrections.crop) for origin in origins)
    return Burst(
        tuple(frames.labels),
        corrections.crop.shape,
        frames.rgb or metadata.bayer is not None,
        lambda k: with_channels(frames.readers[k](), frames.rgb),
        metadata if frames.rgb else replace(metadata, chroma_step=1),
        tuple(dict.fromkeys([*found.files, *masks.files, *calibration_files])),
        tuple(frames.times),
        coordinates if any(coordinates) else (),
        tuple(printable(note) for note in dict.fromkeys([*(origin.note for origin in origins), frames.note]) if note),
    )


def _typical(found: Catalogue, source: Source, chosen: range) -> Clip | Page:
    """What the chosen frames are like. A clip may change on the way, so it is taken as its first chosen one is."""
    if not found.clip:
        return typical_entry([found.entries[k] for k in chosen]).page
    if not (found.clip.starting_at and source.first):
        return found.clip
    with reading(found.files[0].name):
        return found.clip.starting_at(source.first)


def _check_mosaic(source: Source, frames: _Frames, corrections: Corrections) -> None:
    """Refuse a pattern for frames that are in colour, and ask for one if grey frames need it."""
    metadata = corrections.metadata
    if frames.rgb and metadata.bayer:
        raise SettingsError(f"{corrections.name}: its frames are in colour already, so they have no mosaic")
    # Temperatures and two-level pictures can have checks of their own.
    if not (frames.rgb or source.bayer or metadata.bayer or metadata.white == 1 or metadata.unit in _TEMPERATURES):
        check_not_mosaic(corrections.name, _probes(frames.readers), corrections.crop.x, corrections.crop.y)


def _checked_range(source: Source, name: str, count: int, exact: bool) -> range:
    chosen = source.chosen(count)
    if exact and not chosen:
        raise InputError(f"{name}: there are {count} frames, so there is no frame {source.first}")
    check_frame_count(name, len(chosen))
    return chosen


def _mean_of(path: Path | None, source: Source) -> Job[Calibration | None]:
    if path is None:
        return None
    stored_apart = channel_count([path]) > 1
    burst = yield from open_burst(
        Source(
            (path,),
            channel=source.channel if stored_apart else None,
            plane=source.plane,
            bayer="none",
            preview=source.preview,
        )
    )
    total = burst.read(0).pixels.astype(np.float64)
    for k in range(1, len(burst)):
        yield Progress(f"Averaging {path.name}", k, len(burst))
        total += burst.read(k).pixels
    return Calibration(path, (total / len(burst)).astype(np.float32))


def _defer(entries: dict[int, Entry], usual: Metadata, corrections: Corrections, masks: Masks) -> _Frames:
    """Frames that are decoded on first use."""

    def decode(k: int) -> Frame:
        entry = entries[k]
        if entry.is_readable:
            corrections.check_size(entry.label, entry.page.shape, exact=False)
            check_depth(entry, usual)
        return corrections.apply(entry.label, entry.decode(), masks.of(k))

    store = FrameStore()
    readers = [once(partial(decode, k), store) for k in entries]
    labels = [entry.label + masks.note(k) for k, entry in entries.items()]
    return _Frames(labels, readers, any(frame.pixels.ndim == 3 for frame in _probes(readers)))


def _probes(readers: Sequence[Reader]) -> list[Frame]:
    count = len(readers)
    return list(
        islice(_readable(readers[k] for k in dict.fromkeys([0, count // 2, count - 1, *range(count)])), _PROBES)
    )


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


def _play(source: Source, name: str, clip: Clip, corrections: Corrections, masks: Masks) -> Job[_Frames]:
    """Decode the chosen pictures."""
    store = FrameStore()
    expected = len(source.chosen(clip.count))
    parts = (", field 1", ", field 2") if clip.interlaced else ("",)
    store.check_room(name, expected * len(parts) * corrections.crop.area)
    labels: list[str] = []
    readers: list[Reader] = []
    times: list[float] = []
    rgb = False
    with closing(clip.play(source.first)) as pictures:
        for done, k in enumerate(source.chosen(sys.maxsize)):
            label = f"{name} frame {k}"
            yield Progress("Decoding", done, max(expected, done) if expected else 0)
            picture = None
            try:
                with reading(label):
                    if not (picture := next(islice(pictures, source.step - 1 if done else 0, None), None)):
                        break
                    frames = [corrections.apply(label, frame, masks.of(k)) for frame in picture.convert()]
            except InputError as error:
                readers += [failing(error)] * len(parts)
            else:
                readers += [store.keep(frame) for frame in frames]
                rgb = rgb or frames[0].pixels.ndim == 3
            labels += [label + part + masks.note(k) for part in parts]
            if picture and picture.time is not None:
                times += [picture.time + n * picture.duration / len(parts) for n in range(len(parts))]
            elif times:
                times += [max(clip.seconds, times[-1])] * len(parts)
            check_frame_count(name, done + 1)
    if not readers:
        raise InputError(f"{name}: the clip ends before frame {source.first}")
    note = f"{name} is a single picture, repeated: it has nothing to combine, and bicubic can only enlarge it"
    return _Frames(labels, readers, rgb, times if len(times) == len(labels) else (), note if _is_still(readers) else "")


def _is_still(readers: Sequence[Reader]) -> bool:
    frames = _readable(readers)
    first = next(frames)
    same = (np.array_equal(frame.pixels, first.pixels) for frame in frames)
    return next(same, False) and all(same)
