"""`ehr eval`: a folder of solved questions as an exam, scored as the EHRSQL task scores."""
