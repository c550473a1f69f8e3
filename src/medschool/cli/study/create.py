"""`medschool study create`."""


def create() -> None:
    raise NotImplementedError
