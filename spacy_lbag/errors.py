"""The error that users see when their input, not our code, is at fault."""

from os import PathLike


class InputError(ValueError):
    """A file or setting that cannot be used. Prints as ``FILE:LINE: cause``."""

    def __init__(
        self,
        cause: str,
        path: str | PathLike[str] | None = None,
        line: int | None = None,
    ) -> None:
        place = ":".join(str(part) for part in (path, line) if part is not None)
        super().__init__(f"{place}: {cause}" if place else cause)
        self.cause = cause
        self.path = path
        self.line = line
