"""`study serve`: the pages of raters and of the organiser."""
