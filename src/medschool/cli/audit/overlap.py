def overlap() -> None:
    raise NotImplementedError
