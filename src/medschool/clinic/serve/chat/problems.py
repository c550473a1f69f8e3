"""What a visitor is told of a failure."""

from medschool.clinic.serve.errors import explained
from medschool.errors import ItemError
from medschool.web import Problem


def problem_for(error: Exception, title: str) -> Problem:
    """No more than the API would tell a client."""
    if isinstance(error, Problem):
        return error
    if isinstance(error, ItemError):
        return Problem(502, title, str(error))
    told = explained(error)
    return Problem(told.status, title, str(told))
