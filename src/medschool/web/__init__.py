"""The shell that pages share: layout, sign-in by link, and headers. Knows no job.

A job takes a port with `listen`, adds its pages to a `Site`, and runs that with a `Server`.
"""

from medschool.web.address import LOOPBACK, Address, listen
from medschool.web.attending import Stopping, attend
from medschool.web.links import Links, OneLink
from medschool.web.running import Running, lock_folder
from medschool.web.server import Server
from medschool.web.site import Site, failure
from medschool.web.visit import Problem, Visit

__all__ = [
    "LOOPBACK",
    "Address",
    "Links",
    "OneLink",
    "Problem",
    "Running",
    "Server",
    "Site",
    "Stopping",
    "Visit",
    "attend",
    "failure",
    "listen",
    "lock_folder",
]
