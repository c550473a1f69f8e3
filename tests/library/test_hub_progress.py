import io

from medschool.data.hub import download


def test_a_bar_is_drawn_only_once_something_has_been_fetched(monkeypatch, tmp_path):
    drawn = []

    def snapshot_download(_, tqdm_class, **__):
        for fetched in (0, 5):
            with tqdm_class(file=(screen := io.StringIO()), initial=fetched) as bar:
                bar.set_description_str("Download complete")
            drawn.append("Download complete" in screen.getvalue())
        return tmp_path

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    download("owner/name", "model", ["*"])
    assert drawn == [False, True]
