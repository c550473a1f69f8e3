"""`medschool study export`."""


def export() -> None:
    raise NotImplementedError
