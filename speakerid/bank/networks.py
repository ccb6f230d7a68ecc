"""Settling which network a bank uses. A bank without one imports nothing of networks."""

from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

from speakerid.errors import BankError, SettingsError
from speakerid.progress import Progress
from speakerid.recipes.base import Recipe
from speakerid.store.blobs import pack, unpack
from speakerid.store.tables import Store

if TYPE_CHECKING:
    from speakerid.network.files import Source
    from speakerid.network.network import Network

Embedder: TypeAlias = "Source | Network"

NETWORK_PART = "network"
ENROL_AGAIN = "a bank keeps no audio, so everyone must enrol again from recordings"


def measured(embedder: Embedder, recipe: Recipe | None, progress: Progress) -> "Network":
    """Return the network for a new bank with this recipe, or with the default one."""
    from speakerid.network.network import Network
    from speakerid.recipes.passphrase import PassphraseRecipe

    if not isinstance(recipe, PassphraseRecipe | None):
        raise SettingsError(
            'an embedder works only with the "passphrase" and "free-speech" recipes'
        )
    return embedder if isinstance(embedder, Network) else Network.measure(embedder, progress)


def own_network(store: Store, asked: "Embedder | None") -> "Network | None":
    """Return the bank's network. One that is asked for must be the same file, wherever it is."""
    label, path = store.database.label, store.database.path
    if (stored := store.optional_part(NETWORK_PART)) is None:
        if asked is not None:
            raise SettingsError(
                f"{label} was made without a network; to add one, make a new bank: {ENROL_AGAIN}"
            )
        return None
    from speakerid.network.network import Network

    own = Network.from_arrays(unpack(stored), near=path and path.parent)
    if asked is None:
        return own
    before = own.source
    if not own.adopt(asked):
        raise SettingsError(
            f"{label} keeps the network {own}, and {asked} is another file; to use that, make a "
            f"new bank: {ENROL_AGAIN}"
        )
    if own.source != before:
        with suppress(BankError):  # A read-only bank just has to be told each time.
            store.put_part(NETWORK_PART, pack(own.arrays()))
    return own


def with_network(recipe: Recipe, network: "Network | None") -> Recipe:
    """Return the recipe that the bank runs."""
    if network is None:
        return recipe
    from speakerid.recipes.fused.recipe import FusedRecipe

    return FusedRecipe(recipe, network)  # type: ignore[arg-type]  # `measured` has checked it.
