"""`medschool study judge`."""


def judge() -> None:
    raise NotImplementedError
