"""`medschool study agreement`."""


def agreement() -> None:
    raise NotImplementedError
