"""A ward and model-written questions about it, for `ehr learn`."""

import random

from medschool.clinic.ehr.answers import Case

DRUGS = ["aspirin", "heparin", "insulin", "insulin glargine", "St John's wort"]
TESTS = ["glucose", "sodium", "urea"]
IDS = range(70_001, 70_011)
YEARS = range(2019, 2024)


def _rows(values):
    draw = random.Random(0)
    rows = (
        f"({draw.choice(IDS)}, '{draw.choice(values).replace(chr(39), 2 * chr(39))}', "
        f"{draw.randint(1, 900)}, '{draw.choice(YEARS)}-{1 + n % 12:02}-{1 + n // 12:02} 08:00:00')"
        for n in range(300)
    )
    return ", ".join(rows)


WARD = f"""
CREATE TABLE orders (person_id INT, drug TEXT, dose INT, taken TIMESTAMP);
CREATE TABLE results (person_id INT, test TEXT, value INT, taken TIMESTAMP);
INSERT INTO orders VALUES {_rows(DRUGS)};
INSERT INTO results VALUES {_rows(TESTS)};
"""
KINDS = {
    "SELECT count(*) FROM orders WHERE orders.drug = '{drug}'{period}": (
        "the number of {drug} orders",
        "the count of orders of {drug}",
    ),
    "SELECT count(DISTINCT A.person_id) FROM orders AS A WHERE A.drug = '{drug}'{period}": (
        "the number of people who took {drug}",
        "the count of patients taking {drug}",
    ),
    **{
        f"SELECT {name}(results.value) FROM results "
        "WHERE results.test = '{test}' AND results.person_id = {id}{period}": (
            f"the {word} {{test}} of patient {{id}}",
            f"patient {{id}}'s {word} {{test}} result",
        )
        for name, word in (("max", "highest"), ("min", "lowest"))
    },
    "SELECT drug FROM orders WHERE person_id = {id}{period} ORDER BY taken DESC LIMIT 1": (
        "the last drug for patient {id}",
        "patient {id}'s last drug",
    ),
}
PERIODS = {"": "", " since {year}": " AND taken >= '{year}-01-01'"}


def made_case(draw, sql, wording, period=None):
    values = {"drug": DRUGS, "test": TESTS, "id": IDS, "year": YEARS}
    values = {name: draw.choice(choices) for name, choices in values.items()}
    period = draw.choice(list(PERIODS)) if period is None else period
    question = f"{draw.choice(['What is', 'Show'])} {wording}{period}".format(**values)
    values["drug"] = values["drug"].replace("'", "''")
    return Case(question, sql.format(**values, period=PERIODS[period].format(**values)))


def made_cases(count, seed=0):
    draw = random.Random(seed)
    kinds = [(sql, wording) for sql, wordings in KINDS.items() for wording in wordings]
    return [made_case(draw, *kinds[number % len(kinds)]) for number in range(count)]
