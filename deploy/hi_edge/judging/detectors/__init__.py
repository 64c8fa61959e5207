"""One file for each kind of episode, named as in the contract."""
