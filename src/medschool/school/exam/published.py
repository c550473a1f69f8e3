"""Other groups' scores on the standard splits, for context."""

COLUMNS = (
    ("Flan-PaLM", "Singhal et al. 2023"),
    ("Med-PaLM 2, ensemble refinement", "Singhal et al. 2025"),
    ("Med-PaLM 2, best", "Singhal et al. 2025"),
    ("GPT-4, 5-shot", "in Singhal et al. 2025"),
)

# Percent correct, by dataset name, in the order of COLUMNS.
SCORES = {
    "medqa": (67.6, 85.4, 86.5, 81.4),
    "medmcqa": (57.6, 72.3, 72.3, 72.4),
    "pubmedqa": (79.0, 75.0, 81.8, 75.2),
    "mmlu-anatomy": (63.7, 84.4, 84.4, 80.0),
    "mmlu-clinical-knowledge": (80.4, 88.7, 88.7, 86.4),
    "mmlu-college-biology": (88.9, 95.8, 95.8, 95.1),
    "mmlu-college-medicine": (76.3, 83.2, 83.2, 76.9),
    "mmlu-medical-genetics": (75.0, 92.0, 92.0, 92.0),
    "mmlu-professional-medicine": (83.8, 92.3, 95.2, 93.8),
}
