"""The system of Seo, Lee, Rheem and Lee (2003): one HMM for each speaker, trained from scratch."""

from speakerid.recipes.paper.recipe import PaperRecipe

__all__ = ["PaperRecipe"]
