"""The default recipes: a voice score from mixture supervectors, and a phrase score from HMMs."""

from speakerid.recipes.passphrase.recipe import FreeSpeechRecipe, PassphraseRecipe

__all__ = ["FreeSpeechRecipe", "PassphraseRecipe"]
