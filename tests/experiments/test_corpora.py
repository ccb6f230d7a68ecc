import numpy as np
import pytest
import soundfile

from speakerid.errors import AudioError, ManifestError
from speakerid.experiments.catalogue import PROTOCOLS
from speakerid.experiments.corpora import prepare_corpus
from speakerid.manifest import read_manifest
from speakerid.tables import read_table

MANIFESTS = {
    "background": "background/manifest.csv",
    "commands200": "commands200/manifest.csv",
    "crema60": "crema60/manifest.csv",
    "libri31": "libri31/manifest.csv",
    "phone126-operator": "phone126/operator.csv",
    "phone126-wildfire": "phone126/wildfire.csv",
}


def listed(protocol):
    return [r.cells for r in read_table(PROTOCOLS[protocol], required=("file", "speaker"))]


def lay_out_as_downloaded(rows, root):
    """Write the recordings under their corpora's own names, formats and lengths."""
    for number, row in enumerate(rows):
        samples, rate = soundfile.read(row.path, dtype="int16")
        stem, options = row.path.stem, {}
        if stem.startswith("WUW"):
            path, options = f"calls/{stem[5:10]}/{stem}.ulaw", {"format": "RAW", "subtype": "ULAW"}
        elif row.speaker.startswith("dsp"):
            path = f"speech_data/{number}/{number}-{row.phrase[3:]}-01.wav"
        elif row.speaker.startswith("ls"):
            path = f"LibriSpeech/set/{'/'.join(stem.split('-')[:2])}/{stem}.flac"
            if len(samples) in (2.5 * rate, 4 * rate):
                samples = np.concatenate([samples, samples[:1000]])
        elif row.speaker.startswith("cr"):
            path = f"AudioWAV/{stem}.wav"
        else:
            path = f"{row.path.parent.name}/{stem}.wav"
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(root / path, samples, rate, **options)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_download_becomes_the_recordings_behind_our_figures(
    protocol, data, tmp_path, monkeypatch
):
    ours = read_manifest(data / MANIFESTS[protocol])
    assert [row["speaker"] for row in listed(protocol)] == [row.speaker for row in ours]
    # Every seventh recording is enough to meet each kind.
    ours = ours[::7]
    header, *lines = PROTOCOLS[protocol].read_text().splitlines(keepends=True)
    monkeypatch.setitem(PROTOCOLS, protocol, tmp_path / "list.csv")
    PROTOCOLS[protocol].write_text("".join([header, *lines[::7]]))
    lay_out_as_downloaded(ours, tmp_path / "download")
    theirs = read_manifest(prepare_corpus(protocol, tmp_path / "download", tmp_path / "corpus"))
    for mine, yours in zip(ours, theirs, strict=True):
        assert (mine.speaker, mine.role, mine.phrase) == (yours.speaker, yours.role, yours.phrase)
        (expected, rate), found = soundfile.read(mine.path), soundfile.read(yours.path)
        assert found[1] == rate
        assert np.array_equal(found[0], expected)


def test_no_background_speaker_is_in_a_protocol():
    background = {row["speaker"] for row in listed("background")}
    others = {row["speaker"] for name in PROTOCOLS if name != "background" for row in listed(name)}
    assert len(background) == 594
    assert not background & others


def test_the_wrong_folder_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(ManifestError, match="lacks 960 of the protocol's 960"):
        prepare_corpus("crema60", tmp_path, tmp_path / "corpus")
    assert not list(tmp_path.iterdir())


def test_a_clone_without_its_large_files_is_explained(tmp_path):
    (tmp_path / "AudioWAV").mkdir()
    for row in listed("crema60"):
        (tmp_path / row["file"]).write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(AudioError, match="Git LFS"):
        prepare_corpus("crema60", tmp_path, tmp_path / "corpus")
