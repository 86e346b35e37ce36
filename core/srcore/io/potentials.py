"""The file that holds a learned prior's potential."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from srcore.errors import InputError
from srcore.model.mixture import ScaleMixture

SUFFIX = ".srprior"
_Positive = Annotated[float, msgspec.Meta(gt=0, lt=1e6)]


class _Stored(msgspec.Struct):
    srgui_prior: Literal[1]
    components: Annotated[tuple[tuple[_Positive, _Positive], ...], msgspec.Meta(min_length=1, max_length=32)]


def encode_potential(potential: ScaleMixture) -> bytes:
    """The content of its file."""
    return msgspec.json.format(msgspec.json.encode(_Stored(1, potential.components)))


def load_potential(path: Path) -> ScaleMixture:
    """Raises an InputError for any other kind of file."""
    try:
        return ScaleMixture(msgspec.json.decode(path.read_bytes(), type=_Stored).components)
    except OSError as error:
        raise InputError(f"{path.name}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{path.name}: it is not a prior that this version can read ({error})") from error
