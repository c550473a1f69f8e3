"""A folder of documents, or one file, as passages that can be searched."""

from medschool.reasoning.library.files import Unread
from medschool.reasoning.library.ranking import Hit
from medschool.reasoning.library.searching import Library, open_library

__all__ = ["Hit", "Library", "Unread", "open_library"]
