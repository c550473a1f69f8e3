from medschool.school.audit.checks import Material, Planned


def plan(material: Material) -> list[Planned]:
    return []
