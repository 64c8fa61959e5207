import numpy as np
import pytest

from hi_inference.remaining_life import KnownLives, extend_curve, life_moments

SHARES = np.linspace(0.01, 1, 1000)


def wear_db(share, onset=0.5):
    return 30 * np.clip((share - onset) / (1 - onset), 0, None)


def remaining_s(life_s, share, severity=wear_db):
    known = [life_moments(SHARES * 1e4, wear_db(SHARES, at), at * 1e4) for at in (0.4, 0.6)]
    curve = np.zeros((0, 2), np.float32)
    for past in SHARES[: np.searchsorted(SHARES, share)]:
        curve = extend_curve(curve, past * life_s, severity(past))
    return KnownLives(np.vstack(known)).remaining_s(curve, share * life_s, severity(share))


@pytest.mark.parametrize("life_s", [1e2, 1e4, 1e8])
@pytest.mark.parametrize("share", [0.6, 0.75, 0.9])
def test_the_range_holds_the_truth_on_any_time_scale(life_s, share):
    least, most = remaining_s(life_s, share)
    assert least < (1 - share) * life_s < most < 50 * least


def test_the_range_shrinks_towards_the_end():
    assert np.all(np.array(remaining_s(1e4, 0.95)) < np.array(remaining_s(1e4, 0.6)) / 2)


def test_a_curve_like_no_known_life_gets_no_range():
    assert remaining_s(1e4, 0.7, lambda share: 60.0 * (share > 0.3)) is None


def test_a_life_that_fails_in_its_last_moment_still_gives_a_row():
    assert life_moments(SHARES, wear_db(SHARES), onset_s=1).shape[0] == 1


def test_beyond_the_known_ages_the_range_is_in_proportion_to_age():
    assert remaining_s(1e8, 0.75) == pytest.approx(100 * np.array(remaining_s(1e6, 0.75)), rel=0.01)


def test_lives_are_used_only_if_they_foretell_one_another_better_than_a_guess():
    def useful(lives_s, severity=wear_db):
        rows = [life_moments(SHARES * life_s, severity(SHARES), life_s / 2) for life_s in lives_s]
        return KnownLives.if_useful(np.vstack(rows)) is not None

    lives_s = np.linspace(9000, 11_000, 6)
    assert useful(lives_s)
    assert not useful(lives_s[:2])
    assert not useful([1e2, 1e4, 1e6], lambda share: 20.0 * (share > 0.01))
