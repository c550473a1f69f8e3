"""`medschool study judge`: a model rates a study's items, apart from its people."""
