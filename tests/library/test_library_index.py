import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from libraries import WordEmbedder, word_library, write_files

from medschool.errors import InputError, RefusedError
from medschool.reasoning.library import contents, files, vectors

FILES = {
    "heart/warfarin.md": "# Warfarin\n\nCheck the clotting time weekly.",
    "ears.md": "# Otitis\n\nGive amoxicillin for five days.",
    "skin.md": "# Eczema\n\nApply emollient daily.",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MEDSCHOOL_CACHE", str(tmp_path / "cache"))
    return write_files(tmp_path / "library", FILES)


@pytest.fixture
def settled(monkeypatch):
    """As if the files had been written long ago."""
    monkeypatch.setattr(files.time, "time_ns", lambda: 0)


def embedded(folder, **options):
    embedder = WordEmbedder(**options)
    word_library(folder, embedder=embedder)
    return sorted(text.split("\n")[0] for text in embedder.seen)


def best(library, query):
    return [hit.file for hit in library.search(query) if hit.relevant]


def stored(library):
    return b"".join(path.read_bytes() for path in sorted(library.index.iterdir()))


def test_only_what_is_new_is_embedded(folder):
    assert embedded(folder) == ["Eczema", "Otitis", "Warfarin"]
    assert embedded(folder) == []
    (folder / "skin.md").rename(folder / "rash.md")
    (folder / "heart/warfarin.md").unlink()
    write_files(folder, {"ears.md": "# Otitis\n\nGive cefalexin.", "eyes.md": "# Stye\n\nWarmth."})
    assert embedded(folder) == ["Otitis", "Stye"]
    library = word_library(folder)
    queries = "emollient", "cefalexin", "warmth", "amoxicillin", "clotting"
    expected = [["rash.md"], ["ears.md"], ["eyes.md"], [], []]
    assert [best(library, query) for query in queries] == expected


def test_an_unchanged_library_is_neither_read_nor_written(folder, settled, monkeypatch):
    index = word_library(folder).index
    before = {path: path.stat().st_ctime_ns for path in index.iterdir()}
    monkeypatch.setattr(files, "read_document", None)
    word_library(folder).refresh()
    assert {path: path.stat().st_ctime_ns for path in index.iterdir()} == before


def test_an_edit_that_keeps_size_and_date_is_seen_by_an_open_library(folder):
    library, path = word_library(folder), folder / "ears.md"
    before, fingerprint = path.stat(), library.fingerprint
    path.write_text(FILES["ears.md"].replace("five", "nine"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    library.refresh()
    assert "nine days" in library.search("amoxicillin")[0].text
    assert library.fingerprint != fingerprint


def test_nothing_of_a_deleted_file_is_kept_by_any_embedder(folder):
    other = WordEmbedder("other")
    word_library(folder, embedder=other)
    [vector] = other.embed([text for text in other.seen if "emollient" in text])
    library = word_library(folder)
    traces = b"emolli", b"skin.md", b"Eczema", vector.tobytes()
    assert all(trace in stored(library) for trace in traces)
    (folder / "skin.md").unlink()
    library.refresh()
    assert not any(trace in stored(library) for trace in traces)
    assert embedded(folder, revision="other") == []


def test_an_emptied_library_finds_and_keeps_nothing(folder):
    library = word_library(folder)
    for name in FILES:
        (folder / name).unlink()
    library.refresh()
    assert library.search("emollient") == []
    assert b"emolli" not in stored(library)
    with pytest.raises(InputError, match="nothing to search"):
        word_library(folder)


@pytest.mark.parametrize("next_use", ["refresh", "itself", "another"])
def test_the_index_of_a_deleted_library_goes_too(folder, next_use):
    library = word_library(folder / "skin.md")
    (folder / "skin.md").unlink()
    if next_use == "another":
        word_library(folder)
    else:
        with pytest.raises(InputError, match=r"skin\.md"):
            library.refresh() if next_use == "refresh" else word_library(folder / "skin.md")
    assert not library.index.exists()


def test_the_index_is_private_and_outside_the_library(folder, monkeypatch):
    before, umask = sorted(folder.rglob("*")), os.umask(0)
    try:
        index = word_library(folder).index
    finally:
        os.umask(umask)
    assert sorted(folder.rglob("*")) == before
    made = [index.parent, *index.parent.rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in made} == {0o600, 0o700}
    monkeypatch.setenv("MEDSCHOOL_CACHE", str(folder / "cache"))
    with pytest.raises(InputError, match="inside the library"):
        word_library(folder)


@pytest.mark.parametrize("damage", ["cut", "emptied", "flipped", "deleted"])
@pytest.mark.parametrize("pattern", ["passages", "*.vectors", "source"])
def test_a_damaged_index_is_rebuilt(folder, settled, pattern, damage):
    library = word_library(folder)
    [path] = library.index.glob(pattern)
    data = bytearray(path.read_bytes())
    data[max(data.find(b"five days"), 0) or len(data) // 2] ^= 1
    path.write_bytes({"cut": data[:-30], "flipped": data}.get(damage, b""))
    if damage == "deleted":
        path.unlink()
    assert word_library(folder).search("amoxicillin") == library.search("amoxicillin")
    assert embedded(folder) == []


def test_other_readers_read_again_and_another_embedder_embeds_again(folder, settled, monkeypatch):
    word_library(folder)
    read, real = [], files.read_document
    monkeypatch.setattr(files, "read_document", lambda path: read.append(path) or real(path))
    monkeypatch.setattr(contents, "READERS", contents.READERS + 1)
    assert (embedded(folder), len(read)) == ([], 3)
    assert len(embedded(folder, revision="other")) == 3


def test_ctrl_c_keeps_what_was_embedded(folder, monkeypatch):
    class Stopping(WordEmbedder):
        def embed(self, texts):
            if len(self.seen) == 2:
                raise KeyboardInterrupt
            return super().embed(texts)

    monkeypatch.setattr(vectors, "_SAVED_EVERY", 1)
    with pytest.raises(KeyboardInterrupt):
        word_library(folder, embedder=Stopping())
    assert len(embedded(folder)) == 1
    assert best(word_library(folder), "clotting") == ["heart/warfarin.md"]


def test_those_who_open_it_at_once_embed_it_once(folder):
    with ThreadPoolExecutor(4) as pool:
        lists = list(pool.map(embedded, [folder] * 4))
    assert sorted(map(len, lists)) == [0, 0, 0, 3]


def test_the_fingerprint_follows_contents_and_helpers_but_not_the_place(folder):
    fingerprint = word_library(folder).fingerprint
    assert word_library(shutil.copytree(folder, folder.with_name("b"))).fingerprint == fingerprint
    assert word_library(folder, embedder=WordEmbedder("other")).fingerprint != fingerprint


def test_what_is_not_read_is_named_and_clutter_is_not(folder):
    clutter = dict.fromkeys((".git/a.md", "~$open.docx", "Thumbs.db"), "x")
    write_files(
        folder, {"old.doc": "x", "bad.pdf": "x", "empty.txt": "", "UP.TXT": "Zinc"} | clutter
    )
    os.mkfifo(folder / "pipe.txt")
    (folder / "broken.md").symlink_to(folder / "gone.md")
    (folder / "heart/loop").symlink_to(folder)
    (folder / "a link").symlink_to(folder / "heart")
    library = word_library(folder)
    named = ["bad.pdf", "broken.md", "empty.txt", "old.doc", "pipe.txt"]
    assert [unread.file for unread in library.unread] == named
    assert best(library, "zinc") == ["UP.TXT"]
    assert best(library, "clotting") == ["heart/warfarin.md"]


def test_a_fault_in_a_reader_costs_only_its_file(folder, monkeypatch):
    real = files.read_document
    monkeypatch.setattr(
        files, "read_document", lambda p: {}["text"] if "skin" in p.name else real(p)
    )
    [unread] = word_library(folder).unread
    assert unread.file == "skin.md"
    assert "KeyError" in unread.reason


def test_a_name_that_is_not_utf8_is_searched(folder):
    name = os.fsdecode(b"caf\xe9.txt")
    write_files(folder, {name: "Caffeine raises the pulse."})
    for _ in range(2):
        [hit] = word_library(folder).search("caffeine", 1)
        assert (hit.file, hit.title) == (name, "caf?")


def test_two_patients_are_not_mixed(folder, public_data):
    first, second, *_ = sorted((public_data / "synthea/fhir_r4").glob("*.json"))
    shutil.copy(first, folder)
    library = word_library(folder)
    shutil.copy(second, folder)
    with pytest.raises(RefusedError, match="charts of 2 patients"):
        library.refresh()
    assert len(word_library(folder, several_patients=True)) > len(library)


@pytest.mark.parametrize("limit", ["MOST_FILES", "MOST_PASSAGES"])
def test_too_large_a_library_is_refused(folder, monkeypatch, limit):
    monkeypatch.setattr(files, limit, 2)
    with pytest.raises(InputError, match="has over 2 "):
        word_library(folder)
