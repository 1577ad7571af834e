"""The one exception that bad input raises."""


class MedlinkError(ValueError):
    """Input that cannot be used. The message says where and why, and never quotes a document."""


def bad_file(path: object, cause: str, line: int | None = None) -> MedlinkError:
    return MedlinkError(f"{path}: {cause}" if line is None else f"{path}, line {line}: {cause}")
