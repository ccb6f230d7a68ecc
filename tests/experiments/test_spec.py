from pathlib import Path

import pytest

from speakerid.errors import ManifestError
from speakerid.experiments.spec import Published, load_spec
from speakerid.recipes import make_recipe

TEXT = """title = "시험"
[sweep]
setting = "n_states"
values = [2, 3]
[[systems]]
name = "small"
recipe = "paper"
background = "models/mine.safetensors"
settings = { n_mix = 2, pca = 0 }
"""


def saved(folder, content):
    path = folder / "spec.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_the_paper_has_four_systems_at_six_state_counts():
    spec = load_spec("paper")
    grid = {tuple(system.settings.values()) for system in spec.grid()}
    kinds = [(5, 0, 0), (8, 0.12, 0), (8, 0.12, 16), (8, 0.12, 25)]
    assert grid == {(*kind, states) for kind in kinds for states in range(1, 7)}
    for system in spec.systems[1:]:
        assert list(map(len, system.published.components_by_state)) == [1, 2, 3, 4, 5, 6]


def test_a_background_is_found_beside_the_spec(tmp_path):
    (system,) = load_spec(saved(tmp_path, TEXT)).systems
    assert system.background == str(tmp_path / "models" / "mine.safetensors")


def test_a_spec_from_notepad_is_the_same(tmp_path):
    clean = load_spec(saved(tmp_path, TEXT))
    assert load_spec(saved(tmp_path, TEXT.replace("\n", "\r\n").encode("utf-8-sig"))) == clean


def test_changes_reach_every_system_and_beat_the_sweep(tmp_path):
    spec = load_spec(saved(tmp_path, TEXT)).with_recipe(None, {"n_states": 5, "pca": 16}, None)
    assert [system.settings for system in spec.grid()] == [{"n_mix": 2, "pca": 16, "n_states": 5}]


def test_one_recipe_for_unnamed_systems_is_refused(tmp_path):
    spec = load_spec(saved(tmp_path, '[[systems]]\n[[systems]]\nrecipe = "paper"'))
    with pytest.raises(ManifestError, match="2 systems are called 'paper'; name them"):
        spec.with_recipe("paper", {}, None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "missing required field `systems`"),
        (TEXT.replace("settings", "setings"), "unknown field `setings`"),
        (TEXT.replace("[2, 3]", "[2, 2]"), r"2 systems are called 'small \(2\)'"),
        (TEXT.replace("[2, 3]", "[]"), "length >= 1"),
        (TEXT.replace("[2, 3]", str(list(range(1001)))), "more than 1000 systems"),
        (TEXT.replace('"small"', "“small”"), "line 6"),
        ('extras = ["noisy"]\n' + TEXT, "'noisy'"),
        ("draws = 0\n" + TEXT, ">= 1"),
        (TEXT.encode("cp949"), "UTF-8"),
        (TEXT.encode("utf-16"), "UTF-8"),
        ("a = " + "[" * 30_000, "nested too deeply"),
        ("#" * 70_000, "64 KiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_spec_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(ManifestError, match=cause):
        load_spec(saved(tmp_path, content))


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ManifestError, match=r"default, .*paper"):
        load_spec("papre")


def test_published_values_do_not_outlive_the_settings_that_they_describe():
    paper = load_spec("paper")
    assert paper.with_recipe(None, {}, None) == paper
    assert paper.systems[-1].published != Published()
    assert paper.with_recipe(None, {"n_states": 6}, None).systems[-1].published == Published()


def test_the_manuals_example_is_a_valid_spec(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "experiments.md").read_text("utf-8")
    (tmp_path / "spec.toml").write_text(manual.split("```toml")[1].split("```")[0], "utf-8")
    recipes = [make_recipe(x.recipe, x.settings) for x in load_spec(tmp_path / "spec.toml").grid()]
    assert [(x.cms, x.n_states) for x in recipes] == [(True, 2), (True, 4), (False, 2), (False, 4)]
