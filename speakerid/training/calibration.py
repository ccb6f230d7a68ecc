"""Training the calibrator, on every corpus or with one left out."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from speakerid.executor import Executor
from speakerid.experiments.devices import Surroundings
from speakerid.recipes.passphrase import FreeSpeechRecipe, PassphraseRecipe
from speakerid.recogniser.calibrator.fitting import LabelledTrials, fit_calibrator
from speakerid.recogniser.calibrator.model import Calibrator, Weights
from speakerid.training.banks import ALIKE, Corpus, training_draws
from speakerid.training.priors import PRIORS
from speakerid.training.trials import Table, measure_draws, supervector_enroller

# What refusing a true speaker costs, where it is not 1/2. Households are the first users, and
# whole banks also rank their speakers by these scores.
_MISS_COSTS = {"one": 2.5, "household": 5.0, "crowd": 2.0, "whole": 8.0, "own phrase": 1.5}
# What accepting too many impostors costs, where it is not 1. `identify` tries each stranger
# against a whole bank, and people choose phrases of their own in order to be safer.
_EXCESS_COSTS = {"whole": 5.0, "crowd": 2.0, "own phrase": 2.5}
_TRIALS_EACH = 100  # of each condition's targets, and of its plain impostors
_HARD_TRIALS_EACH = 300
_HARD_SCORE = 0.8


def measure_corpora(
    corpora: Mapping[str, Corpus], data: Path, executor: Executor
) -> dict[str, Table]:
    """Return each corpus's trials."""
    surroundings = Surroundings.below(data).half(for_training=True)
    measure = partial(_measure, corpora, surroundings)
    return dict(zip(corpora, executor.map(measure, corpora), strict=True))


def train_calibrator(tables: Mapping[str, Table]) -> Weights:
    """Fit the calibrator. Each kind of bank in each table is one condition."""
    start = {
        term: {measure.removeprefix("="): weight for measure, weight in own.items()}
        for term, own in PRIORS.items()
    }
    trained = {f"{term}.{measure}" for term, own in PRIORS.items() for measure in own}
    joined = {
        key: np.concatenate([t[key] for t in tables.values()])
        for key in next(iter(tables.values()))
    }
    kinds, kind = np.unique(joined.pop("kind"), return_inverse=True)
    is_target = joined.pop("is_target")
    corpus = np.repeat(range(len(tables)), [len(table["kind"]) for table in tables.values()])
    condition = corpus * len(kinds) + kind

    # Few impostors come near a threshold, so the fit keeps more of those and weighs them less.
    is_hard = ~is_target & (Calibrator(start)(joined) > _HARD_SCORE)
    stratum = 3 * condition + is_target + 2 * is_hard
    chance = np.where(is_hard, _HARD_TRIALS_EACH, _TRIALS_EACH) / np.bincount(stratum)[stratum]
    kept = np.random.default_rng(0).random(len(chance)) < chance
    trials = LabelledTrials(
        measures={key: values[kept] for key, values in joined.items()},
        is_target=is_target[kept],
        peers_are_alike=np.array([k.startswith(ALIKE) for k in kinds])[kind[kept]],
        condition=condition[kept],
        weight=1 / np.minimum(chance[kept], 1),
        miss_cost=np.array([_MISS_COSTS.get(k, 0.5) for k in kinds])[kind[kept]],
        excess_cost=np.array([_EXCESS_COSTS.get(k, 1.0) for k in kinds])[kind[kept]],
    )
    return fit_calibrator(start, trained, trials)


def _measure(corpora: Mapping[str, Corpus], surroundings: Surroundings, key: str) -> Table:
    corpus = corpora[key]
    strangers = (other for other in corpora.values() if other.source != corpus.source)
    others = [
        site.by_telephone() if corpus.is_narrow else site
        for other in strangers
        if other.has_phrases and not other.is_narrow
        for site in other.sites[:4]
    ]
    draws = training_draws(corpus, others, surroundings, seed=[*corpora].index(key))
    recipe = PassphraseRecipe() if corpus.has_phrases else FreeSpeechRecipe()
    return measure_draws(draws, recipe, supervector_enroller(recipe, recipe.default_background()))
