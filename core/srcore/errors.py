"""Errors whose message is meant for the user."""

from collections.abc import Mapping

OUT_OF_MEMORY = "there is not enough memory: lower the zoom, choose a region or load fewer frames"
# OpenCV, its C++ library and Python's threads do not raise MemoryError.
_MEMORY_WORDS = ("Insufficient memory", "bad_alloc", "bad allocation", "can't start new thread")


def printable(text: str) -> str:
    """Text that any encoder takes: a file name's bytes that are not UTF-8 are spelled out, as in caf\\xe9."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def is_out_of_memory(error: BaseException) -> bool:
    """Whether memory ran out, in whichever library."""
    if isinstance(error, InputError):
        return False
    return isinstance(error, MemoryError) or any(words in str(error) for words in _MEMORY_WORDS)


class InputError(Exception):
    """The input cannot be processed. The message is one line that names the file and the cause."""

    def __str__(self) -> str:
        return printable(super().__str__())


class SettingsError(InputError):
    """A setting is out of range or contradicts another."""


class ChoiceNeeded(InputError):
    """The files can be read in several ways. `answers` has the values for the Source's `field`, by their titles."""

    def __init__(self, question: str, advice: str, field: str, answers: Mapping[str, object]) -> None:
        super().__init__(question, advice, field, answers)
        self.question = printable(question)
        self.advice = advice
        self.field = field
        self.answers = answers

    def __str__(self) -> str:
        return f"{self.question}: {self.advice}"
