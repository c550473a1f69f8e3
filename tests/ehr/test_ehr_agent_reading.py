import pytest

from medschool.clinic.ehr.agent.reading import read_reply
from medschool.models.protocol import Reply

QUERIES = {
    "two CTEs": "WITH a AS (SELECT 1 AS x),\nb AS (SELECT x FROM a)\n\nSELECT x FROM b",
    "within": "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY age) FROM admissions",
    "parenthesis": "(SELECT age FROM admissions) UNION (SELECT 1)",
    "semicolon": "SELECT count(*) FROM notes WHERE text = ';' AND kind = 'a; b'",
    "lower case": "select age\nfrom admissions\n\nwhere age > 3",
    "paragraphs": "SELECT age FROM admissions\n\nWhere note = 'one\n\nThe other'",
    "comment": "SELECT age -- it's in years; whole ones\nFROM admissions",
    "two statements": "SELECT 1; DROP TABLE t",
}
REPLIES = {
    "bare": "{}",
    "ended": "{};",
    "fenced": "Here, with care, I select it:\n```sql\n{};\n```\nIt cannot fail.",
    "unlabelled": "```\n{}\n```",
    "one line": "```sql {}```",
    "windows": "```SQLite\r\n{}\r\n```",
    "unclosed": "```sql\n{}",
    "prose": "With the tables given, this does it:\n\n{}\n\nThis counts them, and it's quick.",
    "inline": "The query is `{}`. It's quick.",
    "second thoughts": "```sql\nSELECT 0\n```\nBetter:\n```sql\n{}\n```\n```text\n42\n```",
    "runs on": "```sql\n{}\n```\n\nQuestion: And then?\n```sql\nSELECT 0\n```",
}


@pytest.mark.parametrize("around", REPLIES)
def test_a_query_is_taken_whole(around):
    for sql in QUERIES.values():
        assert read_reply(Reply(REPLIES[around].format(sql)), "sqlite") == ("sql", sql)


@pytest.mark.parametrize(
    ("text", "finish", "kind"),
    [
        ("CANNOT", "stop", "cannot"),
        ("**CANNOT** - there is no blood type.\n```sql\nSELECT 1\n```", "stop", "cannot"),
        ("```sql\nCANNOT\n```", "stop", "cannot"),
        ("null", "stop", "cannot"),
        ("There are 42 patients.", "stop", "nothing"),
        ("", "refusal", "nothing"),
        ("```sql\nSELECT count(*) FROM patients", "length", "nothing"),
        ("SELECT count(*) FROM patients", "length", "nothing"),
        ("```sql\nSELECT count(*) FROM patients\n```\nThis", "length", "sql"),
        ("```python\nanswer = query('SELECT 1')\n```", "stop", "python"),
        ("```\nanswer = query('SELECT 1')\n```", "stop", "python"),
    ],
)
def test_what_a_reply_is(text, finish, kind):
    assert read_reply(Reply(text, finish), "sqlite").kind == kind
