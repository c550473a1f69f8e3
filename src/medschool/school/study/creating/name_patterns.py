"""Parts of patterns for a person's name in running text."""

_TITLES = ("Dr", "Doctor", "Prof", "Professor", "Nurse", "Mr", "Mrs", "Ms", "Miss", "Mx")
_DEGREES = (
    *("MD", "DO", "PhD", "RN", "NP", "PA", "PA-C", "MBBS", "MBChB", "MPH", "MSc", "PharmD", "DNP"),
    *("FNP", "APRN", "BSN", "MSN", "MRCP", "FRCP", "FRCS", "MRCGP", "FACP", "Jr", "Sr"),
)
NAME = r"[A-ZÀ-Þ][\w'’-]{0,30}"
TITLE = rf"(?:{'|'.join(_TITLES)})\.? "
TITLED = rf"{TITLE}(?:[A-Z]\. ?){{0,3}}{NAME}(?: {NAME})?"
DEGREE = rf"(?:,? (?:{'|'.join(_DEGREES)}|M\.D\.|R\.N\.)(?![\w-]))"
