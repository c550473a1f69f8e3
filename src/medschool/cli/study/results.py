"""`medschool study results`."""


def results() -> None:
    raise NotImplementedError
