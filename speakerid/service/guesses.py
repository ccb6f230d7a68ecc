"""The one budget of guesses at a voice, whichever route they come by.

Each method that judges a try raises 429 if the budget is spent, and the answer must then be
withheld. They are called after scoring, so a burst of requests gets no more tries than a queue.
"""

from collections.abc import Sequence

from speakerid.service.ledger import Account, Ledger

# Tries that a name keeps however often it is a runner-up, so that others' failures never lock it.
_RESERVE = 2


class Guesses:
    """Charges a rejected voice to its client, and to each name whose score the answer reveals."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def check(self, client: str, name: str | None = None) -> None:
        """Raise 429 if the client or the name must wait."""
        self._ledger.check(_client(client))
        if name is not None:
            self._ledger.check(_name(name))

    def allow(self, client: str, name: str, runners_up: Sequence[str] = ()) -> set[str]:
        """Judge an accepted voice, which is free. Return the runners-up that may be shown."""
        self.check(client, name)
        return {other for other in runners_up if self._ledger.left(_name(other)) > 0}

    def charge(self, client: str, name: str, runners_up: Sequence[str] = ()) -> set[str]:
        """Judge a guess at `name`. Return the runners-up that may be shown, who pay for it too."""
        ledger, target = self._ledger, _name(name)
        with ledger.exclusive():
            self.check(client, name)
            ledger.charge(_client(client))
            ledger.charge(target)
            shown = {other for other in runners_up if ledger.left(_name(other)) > _RESERVE}
            for other in shown:
                ledger.charge(_name(other), cause=target)
        return shown

    def forgive(self, client: str, name: str) -> None:
        """End a run of failures, once the speaker has proved who they are."""
        self._ledger.forgive(_client(client))
        self._ledger.forgive(_name(name))


class Unlimited(Guesses):
    """For scoring a test set."""

    def charge(self, client: str, name: str, runners_up: Sequence[str] = ()) -> set[str]:
        return set(runners_up)


def _client(client: str) -> Account:
    return Account("rejected voices", client, limit=30, seconds=60)


def _name(name: str) -> Account:
    return Account("rejected tries at this speaker", name, limit=5, seconds=300)
