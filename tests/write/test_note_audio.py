import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from drafts import believe
from mock_server import MockServer

import medschool
from medschool.clinic.write.note.hearing import keep, transcribe
from medschool.clinic.write.note.reading.visits import read_files
from medschool.clinic.write.note.transcript import Transcript, Turn
from medschool.errors import InputError
from medschool.models import audio
from medschool.models.audio import RATE, Stretch, read_audio, speech_in
from medschool.models.speech import Heard, Speech
from medschool.runs.progress import Reporter

RECORDING = Path(__file__).with_name("recording") / "visit.m4a"
TIME = np.arange(3 * RATE) / RATE
TONE = 0.3 * np.sin(2 * np.pi * 440 * TIME)


def save(path, sound, codec="pcm_s16le", rate=RATE, layout="mono", **options):
    with av.open(str(path), "w", options=options) as file:
        track = file.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(sound[None].astype("f4"), "flt", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        file.mux([*track.encode(frame), *track.encode(None)])
    return path


@pytest.fixture(scope="module")
def spoken():
    return read_audio(RECORDING)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout"),
    [
        ("a.wav", "pcm_s24le", 96_000, "5.1"),
        ("a.wav", "pcm_mulaw", 8000, "mono"),
        ("a.flac", "flac", 44_100, "stereo"),
        ("a.mp3", "libmp3lame", 48_000, "mono"),
        ("a.m4a", "aac", 44_100, "stereo"),
        ("a.m4a", "alac", 48_000, "mono"),
        ("a.webm", "libopus", 48_000, "mono"),
    ],
)
def test_any_format_keeps_its_length_and_pitch(tmp_path, name, codec, rate, layout):
    samples = read_audio(save(tmp_path / name, TONE, codec, rate, layout))
    pitch = np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)
    assert (len(samples) / RATE, pitch) == (pytest.approx(3, abs=0.1), pytest.approx(440, abs=1))


@pytest.mark.parametrize(
    "sound",
    [
        TONE * 0,
        np.random.default_rng(0).normal(0, 0.1, len(TIME)),
        TONE * (TIME % 1 < 0.2),
        TONE[:9],
    ],
    ids=["silence", "hiss", "beeps", "click"],
)
def test_sound_without_speech_is_refused(tmp_path, sound):
    with pytest.raises(InputError, match="no speech"):
        read_files([save(tmp_path / "a.wav", sound)])


@pytest.mark.parametrize("kind", ["empty", "text", "playlist", "cut-m4a"])
def test_an_unreadable_recording_is_refused(tmp_path, kind):
    save(tmp_path / "whole.flac", TONE, "flac")
    (tmp_path / "a.m4a").write_bytes(
        {
            "empty": b"",
            "text": b"Doctor: hello\n" * 50,
            "playlist": b"ffconcat version 1.0\nfile whole.flac\n",
            "cut-m4a": RECORDING.read_bytes()[:50_000],
        }[kind]
    )
    with pytest.raises(InputError, match="Copy it again"):
        read_audio(tmp_path / "a.m4a")


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.wav", "pcm_s16le", {}),
        ("a.wav", "pcm_s24le", {}),
        ("a.wav", "pcm_mulaw", {}),
        ("a.wav", "adpcm_ima_wav", {}),
        ("a.wav", "pcm_s16le", {"rf64": "always"}),
        ("a.aiff", "pcm_s16be", {}),
        ("a.mp3", "libmp3lame", {}),
        ("a.flac", "flac", {}),
        ("a.m4a", "aac", {"movflags": "faststart"}),
    ],
)
def test_a_recording_that_was_cut_short_is_refused(tmp_path, name, codec, options):
    path = save(tmp_path / name, TONE, codec, **options)
    assert len(read_audio(path)) / RATE == pytest.approx(3, abs=0.1)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="Copy it again"):
        read_audio(path)


@pytest.mark.parametrize(
    "size",
    [0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x7FFF0000, 0, 2 * RATE],
    ids=["4 GB", "2 GB", "4 kB less", "64 kB less", "zero", "only the first second"],
)
def test_a_wav_whose_header_was_not_finished_is_read_whole(tmp_path, size):
    path = save(tmp_path / "a.wav", TONE)
    head, _, rest = path.read_bytes().partition(b"data")
    outer, inner = (min(n, 0xFFFFFFFF).to_bytes(4, "little") for n in (size + len(head), size))
    path.write_bytes(head[:4] + outer + head[8:] + b"data" + inner + rest[4:])
    assert len(read_audio(path)) == 3 * RATE


def test_an_mp3_whose_length_is_overestimated_is_read_whole(tmp_path):
    path = tmp_path / "a.mp3"
    parts = [
        save(path, sound, "libmp3lame", write_xing="0", id3v2_version="0", b=bits).read_bytes()
        for sound, bits in ((np.tile(TONE, 4), "8000"), (TONE, "128000"))
    ]
    path.write_bytes(b"".join(parts))
    with av.open(str(path)) as file:
        assert file.duration > 17e6
    assert len(read_audio(path)) / RATE == pytest.approx(15, abs=0.3)


def test_a_recording_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(audio, "LONGEST_HOURS", 0.01)
    with pytest.raises(InputError, match="Split it"):
        read_audio(RECORDING)


@pytest.mark.parametrize("quieter", [1, 30])
def test_speech_is_found_and_the_long_pause_is_not(spoken, quieter):
    found = speech_in(spoken // quieter)
    heard = [any(start <= second * RATE < end for start, end in found) for second in range(42)]
    assert all(heard[second] for second in (3, 5, 12, 26, 35, 41)) and not any(heard[14:25])


def test_speech_without_a_pause_is_cut_into_whole_pieces(spoken):
    found = speech_in(np.tile(spoken[int(4.4 * RATE) : int(6.6 * RATE)], 30))
    assert len(found) > 2 and max(stretch.length for stretch in found) <= 29 * RATE
    assert sum(stretch.length for stretch in found) == pytest.approx(66 * RATE, rel=0.01)


class Scripted(Speech):
    """Gives in turn, for each window, its phrases with their seconds in that window."""

    def __init__(self, *windows):
        self.windows, self.lengths, self._language = list(windows), [], None

    def _phrases(self, sound, language):
        self.lengths.append(len(sound) / RATE)
        return "en", [(text, Stretch(a * RATE, b * RATE)) for text, a, b in self.windows.pop(0)]


def heard_by(speech):
    stretches = [Stretch(start * RATE, (start + 4) * RATE) for start in (1, 8, 15)]
    return [heard[:3] for heard in speech.transcribe(np.zeros(20 * RATE, "i2"), stretches)]


def test_speech_that_whisper_passed_over_is_played_again():
    speech = Scripted([("a", 0, 4), ("c", 8, 12)], [("b", 0, 4)])
    assert heard_by(speech) == [("a", 1, 5), ("b", 8, 12), ("c", 15, 19)]
    assert speech.lengths == [12, 4]


def test_a_window_that_fails_is_halved_and_what_is_lost_is_told():
    speech = Scripted([], [], [("b", 0, 8)])
    assert heard_by(speech) == [("", 1, 5), ("b", 8, 19)]


def test_two_recordings_are_two_speakers_and_a_language_is_noted(tmp_path, spoken):
    class Hearing:
        name = "whisper"
        sides = iter(
            [[Heard("Batuk?", 0, 2, "ms"), Heard("", 5, 6, "en")], [Heard("Ya.", 3, 4, "ms")]]
        )

        def transcribe(self, *_):
            return next(self.sides)

    sound = spoken[: 4 * RATE] / 2**15
    (visit,) = read_files([save(tmp_path / f"v_{who}.wav", sound) for who in ("doctor", "patient")])
    heard = transcribe(visit, Hearing(), Reporter(False))
    assert heard.text == "[Doctor] Batuk?\n[Patient] Ya.\n[Doctor] (unclear)"
    assert heard.foreign and "0:05–0:06" in heard.notes[0]


def test_a_corrected_transcription_is_never_replaced(tmp_path):
    heard = Transcript("visit", (Turn("Take fifty.", "", (0, 1)),), heard_by="whisper")
    first = keep(heard, tmp_path)
    assert keep(heard, tmp_path) == first
    first.write_text("corrected")
    assert keep(heard, tmp_path).name == "visit-2.vtt" and first.read_text() == "corrected"


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "wav2vec2"}')
    with pytest.raises(InputError, match="not a Whisper model"):
        Speech(str(tmp_path))


@pytest.mark.real_model
def test_a_recording_goes_to_a_note(tmp_path, monkeypatch):
    believe(monkeypatch)
    monkeypatch.chdir(tmp_path)
    shutil.copy(RECORDING, "memo")
    reply = "S: Dry cough for 2 weeks.\nO: Pulse 72.\nP: Paracetamol 500 mg."
    with MockServer(reply) as server:
        settings = {"speech": "openai/whisper-tiny", "repairs": 0, "progress": False}
        (draft,) = medschool.write.note(server.url, "memo", **settings).drafts
    cough, pulse, dose = draft.details["lines"]
    assert (cough["verdict"], dose["verdict"]) == ("supported", "supported")
    assert f"{pulse['verdict'].upper()}: Pulse 72." in draft.marked
    # The voice says them at 4.3 s, and from 32.8 s to 36.2 s.
    assert cough["said"][0]["seconds"][0] < 5 < cough["said"][0]["seconds"][1]
    assert 29 < dose["said"][0]["seconds"][0] < 34 < dose["said"][0]["seconds"][1]
    assert not any(
        start < 24 and end > 14 for start, end in (t["seconds"] for t in draft.details["turns"])
    )
    assert "may itself be wrong" in draft.notes[0]
    kept = tmp_path / "medschool-runs/transcriptions/memo.vtt"
    assert kept.stat().st_mode & 0o777 == 0o600 and read_files([kept])[0].text == draft.source
