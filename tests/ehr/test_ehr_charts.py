"""Which answers get a chart, and that it is to scale. The rows are model-written."""

from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medschool.clinic.ehr.answers import Answer
from medschool.clinic.ehr.serving.charts import chart_of
from medschool.clinic.ehr.serving.series import Series, series_of

YEAR = "strftime('%Y', admittime)"
DOSES = "SELECT starttime, dose FROM prescriptions"
DAILY = "SELECT date(starttime), sum(dose) FROM prescriptions"
FUROSEMIDE = "WITH f AS (SELECT * FROM prescriptions WHERE drug = 'Furosemide')"
PAIRS = "SELECT a.route, avg(a.dose) FROM prescriptions a JOIN prescriptions b"
KINDS = {
    "SELECT route, count(*) FROM prescriptions GROUP BY 1": ["bars"],
    "SELECT count(hadm_id), age FROM admissions GROUP BY 2": ["bars"],
    "SELECT admission_type, count(*), avg(age) FROM admissions GROUP BY 1": ["bars", "bars"],
    "SELECT * FROM (SELECT route, count(*) AS n FROM prescriptions GROUP BY 1)": ["bars"],
    f"SELECT {YEAR}, count(*) FROM admissions GROUP BY 1": ["columns"],
    f"SELECT CAST({YEAR} AS INT), count(*) FROM admissions GROUP BY 1": ["columns"],
    "SELECT admittime, age, 'years' FROM admissions": ["points"],
    # Four digits that are a code, and no year.
    "SELECT CAST(hadm_id + 1900 AS TEXT) AS code, count(*) FROM diagnoses GROUP BY 1": ["bars"],
    # Identifiers are no quantities.
    "SELECT admittime, hadm_id FROM admissions": [],
    "SELECT admission_type, max(hadm_id) FROM admissions GROUP BY 1": [],
    "SELECT hadm_id, age FROM admissions": [],
    # Several series are mixed, or the units may differ.
    "SELECT starttime, drug, dose FROM prescriptions": [],
    "SELECT admittime, subject_id, age FROM admissions": [],
    "SELECT date(starttime, 'start of year'), dose FROM prescriptions": [],
    "SELECT drug, avg(dose) FROM prescriptions GROUP BY 1": [],
    DOSES: [],
    f"{DAILY} GROUP BY 1": [],
    f"{DAILY} WHERE drug = 'Furosemide' GROUP BY 1": ["columns"],
    f"{DAILY} WHERE drug IN (SELECT drug FROM prescriptions WHERE drug = 'Heparin') GROUP BY 1": [
        "columns"
    ],
    f"{DOSES} WHERE drug IN ('Heparin', 'Furosemide')": [],
    f"{DOSES} WHERE drug = 'Heparin' OR route = 'PO'": [],
    f"{DOSES} WHERE NOT drug = 'Heparin'": [],
    f"{DOSES} WHERE hadm_id IN (SELECT hadm_id FROM prescriptions WHERE drug = 'Heparin')": [],
    "SELECT route, avg(dose) FROM prescriptions WHERE drug = 'Furosemide' GROUP BY 1": ["bars"],
    f"{DOSES} WHERE lower(drug) IN ('heparin') OR 1": [],
    f"{DOSES} WHERE substr(drug, 9, 1) = ''": [],
    "SELECT route, avg(dose) FROM (SELECT *, 'MAIN' AS drug_type FROM prescriptions) "
    "WHERE drug_type = 'MAIN' GROUP BY 1": [],
    "SELECT route, avg(dose), count(*) FILTER (WHERE drug = 'Heparin') FROM prescriptions "
    "GROUP BY 1": ["bars"],
    f"{FUROSEMIDE} SELECT route, avg(dose) FROM f GROUP BY 1": ["bars"],
    f"{FUROSEMIDE} SELECT route, avg(dose) FROM prescriptions WHERE hadm_id + 3 "
    "NOT IN (SELECT hadm_id FROM f) GROUP BY 1": [],
    f"{PAIRS} ON a.hadm_id = b.hadm_id WHERE b.drug = 'Heparin' GROUP BY 1": [],
    f"{PAIRS} ON a.drug = b.drug WHERE b.drug = 'Furosemide' GROUP BY 1": ["bars"],
    f"{PAIRS} USING (drug) WHERE b.drug = 'Furosemide' GROUP BY 1": ["bars"],
    f"{PAIRS.replace('JOIN', 'LEFT JOIN')} ON a.drug = b.drug AND b.drug = 'x' GROUP BY 1": [],
    # A place in a ranking is no quantity, and a total is no category.
    "SELECT route, dense_rank() OVER (ORDER BY count(*) DESC) FROM prescriptions GROUP BY 1": [],
    "SELECT gender, count(*) FROM patients GROUP BY 1 UNION SELECT 'all', 5": [],
    "SELECT drug, route, count(*) FROM prescriptions GROUP BY 1, 2": [],
    "SELECT count(*), avg(age) FROM admissions": [],
    "SELECT title FROM diagnoses": [],
}


@pytest.fixture
def charts(hospital_on):
    def charts(sql, **changes):
        database = hospital_on("sqlite")
        answer = Answer("Q", query=sql, **vars(database.run(sql)) | changes)
        return [chart_of(series) for series in series_of(answer, database)]

    return charts


@pytest.mark.parametrize("sql", KINDS)
def test_which_chart(charts, sql):
    assert [chart.kind for chart in charts(sql)] == KINDS[sql]
    assert charts(sql, cut=True) == []


def test_a_unit_that_all_rows_share_is_in_the_title(charts):
    doses = "SELECT starttime, dose, 'Heparin', 'IU' FROM prescriptions"
    (chart,) = charts(f"WITH doses(starttime, dose, drug, unit) AS ({doses}) SELECT * FROM doses")
    assert chart.title == "dose (IU) by starttime"


def test_bars_start_at_zero(charts):
    (chart,) = charts("SELECT route, count(*) * 3 - 5 FROM prescriptions GROUP BY 1 ORDER BY 1")
    third = pytest.approx(200 / 3, abs=0.001)
    assert [(m.name, m.start, m.end) for m in chart.marks[:2]] == [
        ("IV", third, 100),
        ("NEB", third, 0),
    ]


def test_months_without_a_row_keep_their_room(charts):
    (chart,) = charts("SELECT strftime('%Y-%m', admittime), count(*) FROM admissions GROUP BY 1")
    months = [0, 13, 16, 20, 22]  # after February 2023, of 23 in all
    expected = [100 * (month + 0.5) / 23 for month in months]
    assert [mark.place for mark in chart.marks] == pytest.approx(expected, abs=0.001)
    assert [mark.end for mark in chart.marks] == [100, 50, 50, 50, 50]
    assert "no row" in chart.notes[0]


@settings(max_examples=60)
@given(
    st.datetimes(datetime(1000, 1, 1), datetime(9000, 1, 1)),
    st.lists(st.integers(0, 10**9), min_size=3, max_size=5, unique=True),
    st.sampled_from([1e-4, 1e-2, 1]),
    st.lists(st.floats(-1e14, 1e14) | st.integers(-5, 5), min_size=5, max_size=5),
)
def test_points_and_ticks_lie_within_the_axes(start, seconds, scale, values):
    times = [start + timedelta(seconds=scale * n) for n in seconds]
    chart = chart_of(Series("t", "v", list(map(str, times)), values[: len(times)], times))
    places = [p for mark in chart.marks for p in (mark.place, mark.end)]
    assert all(0 <= place <= 100 for place in places + [at for at, _ in chart.times])
    assert 2 <= len(chart.ticks) <= 8 and 2 <= len(chart.times) <= 4
