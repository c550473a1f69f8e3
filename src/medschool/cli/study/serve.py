"""`medschool study serve`."""


def serve() -> None:
    raise NotImplementedError
