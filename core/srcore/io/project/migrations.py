"""From what an older version stored to what the present one would have."""

from srcore.io.project.schema import StoredRegistration

# Version 1 stored only the words.
_REASON_KINDS = {
    "left out by you": "excluded",
    "bicubic enlarges": "unneeded",
    "repeats frame": "repeat",
    "does not match": "unmatched",
    "blurred by about": "blurred",
    "that no other frame shows": "blemished",
}


def from_version_1(registration: StoredRegistration) -> None:
    """Bring the estimates up to date, in place."""
    for frame in registration.frames:
        if frame.reason:
            kinds = (kind for words, kind in _REASON_KINDS.items() if words in frame.reason)
            frame.reason_kind = next(kinds, "unreadable")
