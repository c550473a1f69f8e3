import json

import pytest

from medschool.clinic.write.note.reading.captions import as_captions
from medschool.clinic.write.note.reading.visits import read_files
from medschool.clinic.write.note.transcript import Transcript, Turn
from medschool.errors import InputError

ASKED, TOLD = "Any fever?", "No, only a cough."


def read(tmp_path, text, name="visit.txt", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_files([tmp_path / name])


def said(visit):
    return [(p.turn.speaker, visit.text[p.start : p.end]) for p in visit.placed]


def textgrid(*intervals, tier="Speaker"):
    head = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\nxmax = 9\n'
    head += 'tiers? <exists>\nsize = 1\nitem []:\n item [1]:\n  class = "IntervalTier"\n'
    head += f'  name = "{tier}"\n  xmin = 0\n  xmax = 9\n  intervals: size = {len(intervals)}\n'
    return head + "".join(
        f'  intervals [{n}]:\n   xmin = {start}\n   xmax = {end}\n   text = "{text}"\n'
        for n, (start, end, text) in enumerate(intervals, 1)
    )


@pytest.mark.parametrize(
    ("form", "first", "second"),
    [
        ("Doctor: {}\nPatient: {}", "Doctor", "Patient"),
        ("[doctor] {}\n[patient] {}", "doctor", "patient"),
        ("**Doctor:** {}\n\n**Patient:** {}", "Doctor", "Patient"),
        ("**Doctor**: {}\n**Patient**: {}", "Doctor", "Patient"),
        ("DOCTOR:\n{}\n\nPATIENT:\n{}", "DOCTOR", "PATIENT"),
        ("Dr. Okafor: {}\nMrs Ruiz: {}", "Dr. Okafor", "Mrs Ruiz"),
        ("[00:00:01] Speaker 1: {}\n[00:00:04] Speaker 2: {}", "Speaker 1", "Speaker 2"),
        ("Speaker 1  0:01\n{}\n\nSpeaker 2  0:04\n{}", "Speaker 1", "Speaker 2"),
        ("Doctor (00:01): {}\nPatient (00:04): {}", "Doctor", "Patient"),
        ("[SPEAKER_00]: {}\n[SPEAKER_01]: {}", "SPEAKER_00", "SPEAKER_01"),
        ("  Doctor:\t{}\r\n  Guest_family: {}\r\n", "Doctor", "Guest_family"),
        ("Doctor: {} Patient: {}", "Doctor", "Patient"),
        ("Nurse practitioner: {}\nPatient's mother: {}", "Nurse practitioner", "Patient's mother"),
        ("- Doctor: {}\n- Patient: {}", "Doctor", "Patient"),
        ("Ana Lima   0:01\n{}\nJo Park   0:04\n{}", "Ana Lima", "Jo Park"),
    ],
)
def test_speakers_are_read_as_people_write_them(tmp_path, form, first, second):
    (visit,) = read(tmp_path, form.format(ASKED, TOLD))
    assert said(visit) == [(first, ASKED), (second, TOLD)]


@pytest.mark.parametrize(
    "text",
    [
        "Seen today with a cough.\nAllergies: none.\nPlan: rest.",
        "BP: 150/90.\nAfter rest.\nBP: 130/80.",
        "Take it at 8:30\nand again at 20:30.",
        "[inaudible] since Monday.\n[inaudible] twice a day.",
        "Doctor said this: take two.",
        "Patient ID: 4471\nPatient Name: Jo Park\nCough for a week.",
    ],
)
def test_a_dictation_loses_no_words_to_a_speaker(tmp_path, text):
    assert read(tmp_path, text)[0].text == text


def test_any_name_that_recurs_is_a_speaker_and_another_keeps_its_label(tmp_path):
    (visit,) = read(tmp_path, "D: a\nZoë: b\nD: c\nZoë: d\nTom: e")
    assert said(visit) == [("D", "a"), ("Zoë", "b"), ("D", "c"), ("Zoë", "d"), ("", "Tom: e")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_give_one_text(tmp_path, encoding):
    (visit,) = read(tmp_path, "Doctor: Take 50 µg.\r\nPatient: It’s 38 °C.\r\n", encoding=encoding)
    assert visit.text == "[Doctor] Take 50 µg.\n[Patient] It’s 38 °C."


def test_a_corpus_of_tokens_is_joined_but_a_decimal_is_not(tmp_path):
    (visit,) = read(tmp_path, "[patient] no , i do n't take .5 mg .")
    assert visit.text == "[patient] no, i don't take .5 mg."


VTT = """WEBVTT - visit

NOTE a remark
over two lines

a1-0
00:01.000 --> 00:03.500 align:start
<v Dr Lee>Keep it &lt;140 and take</v>

a1-1
00:03.500 --> 00:05.000
<v Dr Lee><i>10</i> mg.</v>

01:00:05.000 --> 01:00:06.000
<v.loud Sam>All right.
"""
SRT = """1
00:00:01,000 --> 00:00:03,500
Dr Lee: Keep it <140 and take

2
00:00:03,500 --> 00:00:05,000
10
mg.

3
01:00:05,000 --> 01:00:06,000
[Sam] All right.
"""


@pytest.mark.parametrize("text", [VTT, SRT], ids=["vtt", "srt"])
def test_captions_keep_a_sentence_whole_across_cues(tmp_path, text):
    (visit,) = read(tmp_path, text)
    assert visit.text == "[Dr Lee] Keep it <140 and take 10 mg.\n[Sam] All right."
    assert (visit.turns[0].seconds, visit.turns[-1].seconds) == ((1, 3.5), (3605, 3606))


def test_a_kept_transcription_reads_back_as_it_was(tmp_path):
    turns = (Turn("A <b> & --> c.", "Doctor", (0.72, 3.0)), Turn("No.", "Patient", (3599.5, 3601)))
    heard = Transcript("visit", turns, heard_by="openai/whisper-tiny.en", foreign=True)
    assert read(tmp_path, as_captions(heard), "visit.vtt") == [heard]


def test_two_textgrids_are_one_visit_in_order_of_time(tmp_path):
    doctor, patient = tmp_path / "v1_doctor.TextGrid", tmp_path / "v1_patient.TextGrid"
    doctor.write_text(textgrid((0, 2, 'Any ""fever""?'), (2, 5, ""), (5, 9, "<UNIN/> rest.")))
    patient.write_text(textgrid((2.5, 4, "<UNSURE>No</UNSURE>.")), encoding="utf-16")
    (visit,) = read_files([patient, doctor])
    assert visit.id == "v1"
    assert visit.turns == (
        Turn('Any "fever"?', "Doctor", (0, 2)),
        Turn("No.", "Patient", (2.5, 4), unsure=True),
        Turn("(unclear) rest.", "Doctor", (5, 9)),
    )
    with pytest.raises(InputError, match=r"one side.*v1_patient"):
        read_files([doctor])


def test_a_short_textgrid_is_read(tmp_path):
    text = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n9\n<exists>\n2\n'
    text += (
        '"TextTier"\n"clicks"\n0\n9\n1\n4\n"door"\n"IntervalTier"\n"Ann"\n0\n9\n1\n0\n9\n"Hi."\n'
    )
    assert read(tmp_path, text)[0].turns == (Turn("Hi.", "Ann", (0, 9)),)


TALK = f"Doctor: {ASKED}\nPatient: {TOLD}"
TURNS = [{"speaker": "Doctor", "text": ASKED}, {"speaker": "Patient", "text": TOLD}]
TABLES = {
    "visits.csv": f'Encounter ID,Dialogue,note\na,"{TALK}",SECRET\nb,"{TALK}",SECRET\n',
    "visits.txt": f'id\ttranscript\na\t"{TALK}"\nb\t"{TALK}"\n',
    "turns.csv": "visit;speaker;text\n"
    + "".join(f"{v};{t['speaker']};{t['text']}\n" for v in "ab" for t in TURNS),
    "visits.jsonl": "".join(json.dumps({"id": v, "dialogue": TALK}) + "\n" for v in "ab"),
    "nested.json": json.dumps([{"id": v, "conversation": TURNS} for v in "ab"]),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_each_visit_apart(tmp_path, name):
    visits = read(tmp_path, TABLES[name], name)
    text = f"[Doctor] {ASKED}\n[Patient] {TOLD}"
    assert [(visit.id, visit.text) for visit in visits] == [("a", text), ("b", text)]


def test_whispers_own_json_is_one_visit(tmp_path):
    segments = [
        {"id": n, "start": n, "end": n + 1.5, "text": t} for n, t in enumerate((ASKED, TOLD))
    ]
    (visit,) = read(tmp_path, json.dumps({"text": "all", "segments": segments}), "visit.json")
    assert visit.turns == (Turn(ASKED, "", (0, 1.5)), Turn(TOLD, "", (1, 2.5)))


BAD = {
    "empty.txt": (" \n", "no words"),
    "labels.txt": ("Doctor:\nPatient: ...", "no words"),
    "header.vtt": ("WEBVTT\n\n", "no words"),
    "music.srt": ("1\n00:00:01,000 --> 00:00:02,000\n[MUSIC PLAYING]\n", "no words"),
    "times.vtt": ("WEBVTT\n\n00:01.000 --> SECRET\nHello", "line 3"),
    "blank.TextGrid": (textgrid((0, 9, "<UNIN/>")), "no words"),
    "cut.TextGrid": (textgrid((0, 1, "SECRET"), (1, 2, "b"))[:-30], "not a whole"),
    "header.csv": ("id,dialogue\n", "no words"),
    "row.csv": ("id,dialogue\na,SECRET\nb,\n", "line 3"),
    "columns.csv": ("a,b\nSECRET,2\n", '"dialogue"'),
    "binary.txt": ("\0\1\2SECRET", "not text"),
    "word.rtf": ("{\\rtf1 SECRET}", "plain text"),
    "long.txt": ("SECRET " * 150_000, "limit"),
    "mixed.csv": ("id,speaker,text\na,Doctor,x\na,Patient,y\nb,Doctor,x\nb,Patient,y\n", "visit"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_files_are_refused_by_name_without_a_quote(tmp_path, name):
    with pytest.raises(InputError, match=BAD[name][1]) as refused:
        read(tmp_path, BAD[name][0], name)
    assert name in str(refused.value) and "SECRET" not in str(refused.value)


def test_the_public_corpora_are_read_whole(public_data):
    assert len(read_files([public_data / "aci_bench/valid.csv"])) == 20
    files = sorted((public_data / "primock57/transcripts").iterdir())
    visits = read_files(files)
    texts = (line.strip() for file in files for line in file.read_text().splitlines())
    filled = sum(line.startswith("text =") and bool(line[6:].strip(' "')) for line in texts)
    assert (len(visits), sum(len(visit.turns) for visit in visits)) == (57, filled)


def test_patients_are_never_merged_into_one_visit(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,role,dialogue\n1,GP,Chest pain\n2,GP,Gout\n")
    assert [visit.id for visit in read_files([path])] == ["1", "2"]
    path.write_text("id,speaker,text\nA,Doctor,Hello\nA,Patient,Chest pain\nB,Patient,Gout\n")
    with pytest.raises(InputError, match="several visits"):
        read_files([path])


@pytest.mark.parametrize(
    "table",
    [
        "patient_id,visit,speaker,text\nA,1,Patient,Chest pain\nB,1,Patient,Gout",
        "mrn,date,speaker,text\n7,May,Doctor,Hi\n7,May,Patient,Gout\n7,June,Doctor,Hi\n"
        "7,June,Patient,Rash",
    ],
    ids=["each patient's first visit", "one patient's two visits"],
)
def test_a_name_that_stands_for_two_visits_is_refused(tmp_path, table):
    with pytest.raises(InputError, match="several visits"):
        read(tmp_path, table, "a.csv")


@pytest.mark.parametrize("who", ["speaker", "role", "Speaker name"])
def test_turns_in_a_column_named_transcript_are_one_visit(tmp_path, who):
    table = f'{who},transcript\nDoctor,{ASKED}\nPatient,"No.\nOnly a cough."\nDoctor,Rest.'
    (visit,) = read(tmp_path, table, "a.csv")
    assert said(visit) == [
        ("Doctor", ASKED),
        ("Patient", "No.\nOnly a cough."),
        ("Doctor", "Rest."),
    ]


def test_whole_dialogues_beside_their_clinician_stay_apart(tmp_path):
    table = f"speaker,dialogue\nDr A,Doctor: {ASKED} Patient: No.\nDr A,Doctor: Pain? Patient: Yes."
    assert len(read(tmp_path, table, "a.csv")) == 2


def test_visits_of_one_name_are_told_apart_by_their_files(tmp_path):
    files = {"ana/talk.txt": ASKED, "li/talk.txt": TOLD, "li/other.txt": TOLD}
    files |= dict.fromkeys(("li/may.csv", "li/june.csv"), f"id,dialogue\n1,{ASKED}")
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    ids = [visit.id for visit in read_files([tmp_path / name for name in files])]
    assert ids == ["ana-talk.txt", "li-talk.txt", "other", "may.csv 1", "june.csv 1"]
